//! What passes over the child's pipes. A message is a count of frames, then each frame's length
//! and bytes. A request is a job's name, the job and its input; a reply is parts, then the output.

use std::io::{self, Read, Write};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

const MOST_FRAMES: u64 = 1000;

pub async fn send(pipe: &mut (impl AsyncWrite + Unpin), frames: &[&[u8]]) -> io::Result<()> {
    pipe.write_u64(frames.len() as u64).await?;
    for frame in frames {
        pipe.write_u64(frame.len() as u64).await?;
        pipe.write_all(frame).await?;
    }
    pipe.flush().await
}

/// The child is not trusted with how much memory its reply takes here.
pub async fn receive(
    pipe: &mut (impl AsyncRead + Unpin),
    mut most_bytes: u64,
) -> io::Result<Vec<Vec<u8>>> {
    let too_large = || io::Error::other("its answer was too large");
    let count = pipe.read_u64().await?;
    if count > MOST_FRAMES {
        return Err(too_large());
    }
    let mut frames = Vec::new();
    for _ in 0..count {
        let length = pipe.read_u64().await?;
        most_bytes = most_bytes.checked_sub(length).ok_or_else(too_large)?;
        let mut frame = vec![0; length as usize];
        pipe.read_exact(&mut frame).await?;
        frames.push(frame);
    }
    Ok(frames)
}

/// The child's side of [`send`].
pub fn read(pipe: &mut impl Read) -> io::Result<Vec<Vec<u8>>> {
    fn number(pipe: &mut impl Read) -> io::Result<u64> {
        let mut bytes = [0; 8];
        pipe.read_exact(&mut bytes)?;
        Ok(u64::from_be_bytes(bytes))
    }
    let frames = (0..number(pipe)?).map(|_| {
        let mut frame = vec![0; number(pipe)? as usize];
        pipe.read_exact(&mut frame).map(|()| frame)
    });
    frames.collect()
}

/// The child's side of [`receive`].
pub fn write(pipe: &mut impl Write, frames: &[Vec<u8>]) -> io::Result<()> {
    pipe.write_all(&(frames.len() as u64).to_be_bytes())?;
    for frame in frames {
        pipe.write_all(&(frame.len() as u64).to_be_bytes())?;
        pipe.write_all(frame)?;
    }
    pipe.flush()
}
