"""`linear_ner`: a linear score for each label, solved on the prior, and corrections."""
