"""SET, RESET and SHOW."""

import pytest


def test_spellings_are_one_setting(silt):
    sql = """SET 'silt.late-rows' = 'fail'; SHOW silt.late-rows; RESET silt.late-rows; SHOW 'silt.late-rows';
        SET TimeZone TO 'Asia/Tokyo'; SHOW table.local-time-zone; SET silt.max-future = 2 h; SHOW silt.max-future"""
    assert silt.output(sql, "--output", "changelog") == "+I[fail]\n+I[drop]\n+I[Asia/Tokyo]\n+I[2 h]\n"


@pytest.mark.parametrize("mode", ["BATCH", "automatic"])
def test_batch_mode_gives_final_rows(silt, mode):
    sql = f"SET 'execution.runtime-mode' = '{mode}'; SELECT COUNT(*) FROM (VALUES 1, 2) AS t(n)"
    assert silt.output(sql, "--output", "changelog") == "+I[2]\n"


def test_flink_tuning_gets_one_notice(silt):
    done = silt.run("SET 'state.backend' = 'rocksdb'; SET 'taskmanager.memory.process.size' = '4g'; SELECT 1")
    assert done.returncode == 0
    assert done.stderr.count("NOTICE") == 1
    assert "state.backend" in done.stderr


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("table.exec.mini-batch.enabld", "true", '"table.exec.mini-batch.enabled"'),
        ("execution.savepoint.path", "/savepoints/1", "savepoint"),
        ("table.exec.emit.early-fire.enabled", "true", "would change results"),
        ("silt.batch-size", "0", "silt.batch-size"),
        ("table.local-time-zone", "Mars/Olympus", "Mars/Olympus"),
    ],
)
def test_refused(silt, key, value, words):
    done = silt.run(f"SET '{key}' = '{value}'")
    assert done.returncode == 1
    assert words in done.stderr.split("LINE")[0] + done.stderr.split("^")[1]


def test_explain_shows_the_plan_that_automatic_mode_runs(silt):
    query = "EXPLAIN CHANGELOG_MODE SELECT COUNT(*) FROM (VALUES 1, 2) AS t(n)"
    automatic, batch, streaming = (
        silt.output(f"SET execution.runtime-mode = {mode}; {query}") for mode in ("automatic", "batch", "streaming")
    )
    assert automatic == batch != streaming


def test_show_gives_the_default_batch_size(silt):
    assert silt.output("SHOW silt.batch-size", "--output", "changelog") == "+I[2048]\n"


@pytest.mark.parametrize(
    "connector", ["'datagen'", "'print'", "'blackhole'", "'filesystem', 'path' = '.', 'format' = 'csv'"]
)
def test_every_connector_accepts_the_keys_that_flink_allows_on_any_table(silt, connector):
    sql = f"""CREATE TABLE t (a INT) WITH ('connector' = {connector}, 'scan.parallelism' = '2',
        'sink.parallelism' = '2', 'scan.watermark.emit.strategy' = 'on-event',
        'scan.watermark.alignment.group' = 'g')"""
    assert silt.output(sql) == ""


def test_what_scripts_for_flinks_client_begin_and_end_with(silt):
    sql = """ADD JAR '/opt/flink/lib/connector.jar'; SET 's3.secret-key' = 'hunter2';
        SET table.exec.hive.infer-source-parallelism = false; SELECT 1; QUIT; SELECT 2"""
    done = silt.run(sql, "--output", "changelog")
    assert (done.returncode, done.stdout) == (0, "+I[1]\n")
    assert "pipeline.jars" in done.stderr
    assert "hunter2" not in done.stderr
