-- The newest format: the catalog of models, and the layout of the tables that each model gets.
CREATE TABLE $schema.models (
    id INTEGER NOT NULL,
    name VARCHAR NOT NULL,
    definition VARCHAR NOT NULL,
    version BIGINT NOT NULL,
    checksum DECIMAL(38, 0) NOT NULL,
    totals VARCHAR NOT NULL
);
CREATE SEQUENCE $schema.model_ids START 1;
CREATE TABLE $schema.layouts (part VARCHAR NOT NULL, columns VARCHAR NOT NULL);
INSERT INTO $schema.layouts VALUES
    -- One row per row of the user's table. `granule` is NULL outside the window, and class 0 is the unlabelled.
    ('objects', 'id $$key_type, row_hash BIGINT, granule BIGINT, class SMALLINT, position $$position_type'),
    -- One row per distinct point. Compressing points takes four times as long as writing them.
    ('granules', 'granule BIGINT, digest BIGINT, point BLOB USING COMPRESSION uncompressed $$indexed'),
    -- The rows of a granule, class and cone sum to its members, its neighbours and its region's code.
    ('counts', 'granule BIGINT, class SMALLINT, cone TINYINT, members INTEGER, neighbors INTEGER, region TINYINT'),
    ('memberships', 'granule BIGINT, neighbor BIGINT'),
    -- The classes or unions. A granule whose region's code is 0 is in the `blank` region.
    ('targets', 'name VARCHAR, rank SMALLINT, class SMALLINT, cone TINYINT, blank TINYINT'),
    ('reduct', 'attribute VARCHAR, rank INTEGER'),
    -- For a reduct that tracks dependency: the neighbours of a granule's members of one class, under each subset.
    ('reduct_counts', 'granule BIGINT, class SMALLINT, counts BLOB USING COMPRESSION uncompressed'),
    ('words', 'word VARCHAR, code INTEGER'),
    ('changes', 'version BIGINT, changed_at TIMESTAMPTZ, id $$key_type, class VARCHAR, '
        || 'old_region TINYINT, new_region TINYINT')
