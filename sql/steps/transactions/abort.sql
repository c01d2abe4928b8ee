SELECT error('A write through rsdb failed half-way.')
