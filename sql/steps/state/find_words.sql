SELECT ordinal, code FROM $words JOIN $given USING (word)
