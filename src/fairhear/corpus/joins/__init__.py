"""Adding other tables to a corpus: hypotheses, speakers, more corpora."""
