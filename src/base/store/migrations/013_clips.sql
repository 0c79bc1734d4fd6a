-- For a video's transcript, the key under which the video is held in memory.
ALTER TABLE recent_documents ADD COLUMN clip INTEGER;
