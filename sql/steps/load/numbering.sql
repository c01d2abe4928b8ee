CREATE SEQUENCE $sequence START $start;
ALTER TABLE $table ALTER $key SET DEFAULT nextval($reference)
