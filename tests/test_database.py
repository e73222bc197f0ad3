from crosscurrent.database import open_database


def test_a_query_spills_outside_the_current_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".tmp").touch()  # where DuckDB would want a folder
    with open_database() as database:
        database.execute("SET memory_limit = '20MB'; SET threads = 1")
        database.execute("CREATE TABLE large AS SELECT hash(range) FROM range(4000000)")
        assert database.execute("SELECT count(*) FROM duckdb_temporary_files()").fetchone()[0]
