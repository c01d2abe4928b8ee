SELECT current_transaction_id()
