SELECT ordinal, code FROM $words AS known JOIN $given AS given ON encode(known.word) = encode(given.word)
