//! SentencePiece's table of replacements, which is close to Unicode's NFKC but not the same.
//!
//! It is stored as the length of a trie, the trie as a double array, and then NUL-terminated
//! replacements.

#[derive(Default)]
pub struct CharacterMap {
    trie: Vec<Node>,
    replacements: String,
}

#[derive(Clone, Copy)]
struct Node(u32);

impl Node {
    fn is_reached_by(self, byte: u8) -> bool {
        self.0 & 0x8000_00ff == u32::from(byte)
    }

    fn ends_a_key(self) -> bool {
        self.0 & 0x100 != 0
    }

    fn offset_to_children(self) -> usize {
        let shift = if self.0 & 0x200 == 0 { 0 } else { 8 };
        (self.0 as usize >> 10) << shift
    }

    fn replacement_start(self) -> usize {
        (self.0 & 0x7fff_ffff) as usize
    }
}

impl CharacterMap {
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let (length, rest) = bytes.split_first_chunk()?;
        let (trie, replacements) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        Some(Self {
            trie: trie
                .as_chunks()
                .0
                .iter()
                .map(|node| Node(u32::from_le_bytes(*node)))
                .collect(),
            replacements: String::from_utf8(replacements.to_vec()).ok()?,
        })
    }

    pub fn apply<'a>(&'a self, mut text: &'a str) -> String {
        let mut mapped = String::with_capacity(text.len());
        while let Some(first) = text.chars().next() {
            let (replacement, rest) = self
                .replace_start(text)
                .unwrap_or_else(|| text.split_at(first.len_utf8()));
            mapped.push_str(replacement);
            text = rest;
        }
        mapped
    }

    /// The replacement for the longest key that starts `text`, and what follows that key.
    fn replace_start<'a>(&'a self, text: &'a str) -> Option<(&'a str, &'a str)> {
        let mut children = self.trie.first()?.offset_to_children();
        let mut longest = None;
        for (index, byte) in text.bytes().enumerate() {
            let position = children ^ usize::from(byte);
            let Some(node) = self
                .trie
                .get(position)
                .filter(|node| node.is_reached_by(byte))
            else {
                break;
            };
            children = position ^ node.offset_to_children();
            if node.ends_a_key() {
                longest = Some((self.trie.get(children)?.replacement_start(), index + 1));
            }
        }
        let (start, key_length) = longest?;
        Some((
            self.replacements.get(start..)?.split('\0').next()?,
            text.get(key_length..)?,
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_key_is_replaced_and_other_text_is_kept() {
        let mut trie = [0u32; 1024];
        let mut add_key = |siblings: u32, byte: u8, children: u32, replacement_start: u32| {
            let position = siblings ^ u32::from(byte);
            trie[position as usize] = (position ^ children) << 10 | 0x100 | u32::from(byte);
            trie[children as usize] = 0x8000_0000 | replacement_start;
        };
        add_key(0, b'a', 256, 0);
        add_key(256, b'b', 512, 2);
        let bytes = [
            &4096u32.to_le_bytes(),
            bytemuck::cast_slice(&trie),
            b"1\0two\0",
        ]
        .concat();

        assert_eq!(
            CharacterMap::parse(&bytes).unwrap().apply("abé ab a"),
            "twoé two 1"
        );
        assert!(CharacterMap::parse(&bytes[..100]).is_none());
    }
}
