SELECT current_database(), current_setting('search_path')
