-- One statement, so that a client which stalls never holds the lock on a scope's count.
CREATE FUNCTION ztrial_record_once(TEXT, TEXT, TEXT, INTEGER, TEXT, BIGINT) RETURNS TEXT
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO ztrial_exposures VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        PERFORM FROM ztrial_exposures
            WHERE (id, scope, experiment, version, variant) = ($1, $2, $3, $4, $5);
        RETURN CASE WHEN FOUND THEN 'duplicate' ELSE 'differs' END;
    END IF;
    INSERT INTO ztrial_exposure_counts AS counts SELECT $2, 1 WHERE $6 > 0
        ON CONFLICT (scope) DO UPDATE SET exposures = counts.exposures + 1
        WHERE counts.exposures < $6;
    IF FOUND THEN
        RETURN 'recorded';
    END IF;
    DELETE FROM ztrial_exposures WHERE id = $1;
    RETURN 'capacity';
END
$$;
