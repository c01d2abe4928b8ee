-- Format 0001, which never changes: the catalog of models, and the layout of the tables that each model gets.
CREATE TABLE $schema.models (
    id INTEGER NOT NULL,
    name VARCHAR NOT NULL,
    definition VARCHAR NOT NULL,
    version BIGINT NOT NULL,
    checksum DECIMAL(38, 0) NOT NULL,
    totals VARCHAR NOT NULL
);
CREATE TABLE $schema.layouts (part VARCHAR NOT NULL, columns VARCHAR NOT NULL);
INSERT INTO $schema.layouts VALUES
    -- One row per row of the user's table. `granule` is NULL outside the window; class 0 is unlabelled.
    ('objects', 'id $$key_type, row_hash BIGINT, granule BIGINT, class SMALLINT, position $$position_type'),
    -- One row per distinct point. Compressing points takes four times as long as writing them.
    ('granules', 'granule BIGINT, digest BIGINT, point BLOB USING COMPRESSION uncompressed $$indexed'),
    -- Of this class: the granule's `members`, and its `neighbors` in the cone. The rest is its label.
    ('counts', 'granule BIGINT, class SMALLINT, cone TINYINT, members INTEGER, neighbors INTEGER, '
        || 'support INTEGER, size INTEGER, region TINYINT'),
    ('memberships', 'granule BIGINT, neighbor BIGINT'),
    -- The classes or unions. `blank` is the region at a support of 0, for which no count is stored.
    ('targets', 'name VARCHAR, rank SMALLINT, class SMALLINT, cone TINYINT, blank TINYINT, classes SMALLINT[]'),
    ('reduct', 'attribute VARCHAR, rank INTEGER'),
    -- For a reduct that tracks dependency: the neighbours of a granule's members of one class, under each subset.
    ('reduct_counts', 'granule BIGINT, class SMALLINT, counts BLOB USING COMPRESSION uncompressed'),
    ('words', 'word VARCHAR, code INTEGER'),
    ('changes', 'version BIGINT, changed_at TIMESTAMPTZ, id $$key_type, class VARCHAR, '
        || 'old_region TINYINT, new_region TINYINT')
