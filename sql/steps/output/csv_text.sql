-- Text as a CSV cell. An apostrophe keeps a spreadsheet from running it as a formula; a number or a lone sign needs none.
CASE
    WHEN regexp_matches($text, '^\s*[=+@-]')
        AND NOT regexp_full_match($text, '[+-](([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?)?')
        THEN '"''' || replace($text, '"', '""') || '"'
    WHEN regexp_matches($text, '[",\r\n]|^\s|\s$$|^$$') THEN '"' || replace($text, '"', '""') || '"'
    ELSE $text
END
