"""`earnest import`: turns a file's spellings into items of a batch, and leaves every judgement to the database."""
