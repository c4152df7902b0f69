"""What the tests of data folders share."""


def rows(silt, sql, folder="data"):
    done = silt.run(sql, "--data", folder, "-o", "changelog")
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout.splitlines()


def numbers(count):
    """Declares the table `numbers`, whose column n runs from 1 to `count`."""
    return f"""
        CREATE TEMPORARY TABLE numbers (n BIGINT) WITH ('connector' = 'datagen', 'number-of-rows' = '{count}',
          'rows-per-second' = '1000000000',
          'fields.n.kind' = 'sequence', 'fields.n.start' = '1', 'fields.n.end' = '{count}');
    """


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file()}


def fails(done, words):
    return done.returncode == 1 and words in done.stderr


LEDGER = f"""
    {numbers(5000)}
    CREATE TABLE ledger (id BIGINT PRIMARY KEY, amount BIGINT, note STRING) WITH SYSTEM VERSIONING;
    CREATE INDEX by_amount ON ledger (amount);
    INSERT INTO ledger SELECT n, n * 37 % 1001, MD5(CAST(n AS STRING)) FROM numbers;
    UPDATE ledger SET amount = amount + 1 WHERE id % 3 = 0;
    COMPACT;
    DELETE FROM ledger WHERE id < 10;
    UPDATE ledger SET note = 'changed' WHERE id = 77;
"""
HISTORY = """
    SELECT *, ROW_START, ROW_END_TXN FROM ledger FOR SYSTEM_TIME ALL ORDER BY id, ROW_START;
    SELECT id FROM ledger WHERE amount = 38 ORDER BY id;
    SELECT COUNT(*) FROM silt.transactions;
"""
