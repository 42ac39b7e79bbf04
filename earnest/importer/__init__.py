"""`earnest import`: turns a file's spellings into samples, and leaves every judgement of them to the database."""
