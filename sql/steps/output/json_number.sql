-- JSON has neither NaN, which means missing, nor infinity, which goes as text.
CASE
    WHEN isfinite($number) THEN CAST($number AS VARCHAR)
    WHEN isinf($number) THEN '"' || CAST($number AS VARCHAR) || '"'
END
