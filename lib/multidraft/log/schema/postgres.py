"""The log's tables in PostgreSQL, and bringing a database up to date."""

from multidraft.base.errors import InputError
from multidraft.log.connections import Connection
from multidraft.log.schema import APPLICATION_ID, MEMBER_LEASE

# Names sort by their bytes (COLLATE "C"), as in SQLite, whatever the database's locale.
# Bodies are bytea, since text and jsonb refuse NUL.
_FORMAT_1 = """
    CREATE TABLE format (version int);
    INSERT INTO format VALUES (0);

    CREATE FUNCTION clock() RETURNS float8 LANGUAGE sql
        AS 'SELECT extract(epoch FROM clock_timestamp())::float8';

    CREATE TABLE rows (
        seq bigserial PRIMARY KEY,
        topic text COLLATE "C",
        position bigint,
        kind text,
        version int,
        request text COLLATE "C",
        round int,
        cause text,
        at float8,
        body_hash bytea,
        hash bytea,
        body bytea,
        UNIQUE (topic, position)
    );
    CREATE INDEX ON rows (request);

    CREATE TABLE topics (
        topic text COLLATE "C" PRIMARY KEY,
        head bigint,
        hash bytea
    );

    CREATE TABLE cursors (
        observer text,
        topic text COLLATE "C",
        position bigint,
        PRIMARY KEY (observer, topic)
    );

    CREATE TABLE queue (
        seq bigserial PRIMARY KEY,
        request text COLLATE "C" UNIQUE,
        job text,
        batch int,
        holder text,
        fence bigint DEFAULT 0,
        expires float8 DEFAULT 0,
        parked int DEFAULT 0
    );
    CREATE INDEX ON queue (job, batch, seq);

    CREATE TABLE members (
        name text PRIMARY KEY,
        host text,
        run text,
        card bytea,
        report bytea,
        seen float8,
        quit boolean
    )
"""

# Most files are compressed already, so EXTERNAL spares the server from trying.
_FORMAT_2 = """
    CREATE TABLE files (hash text COLLATE "C" PRIMARY KEY, body bytea);
    ALTER TABLE files ALTER body SET STORAGE EXTERNAL;

    CREATE TABLE file_uses (request text COLLATE "C" PRIMARY KEY, file text COLLATE "C");
    CREATE INDEX ON file_uses (file);

    CREATE TABLE readings (
        file text COLLATE "C",
        part text,
        page int,
        method text,
        holder text,
        expires float8,
        body_hash bytea,
        body bytea,
        PRIMARY KEY (file, part, page, method)
    );

    CREATE TABLE upgrade (position bigint);
    INSERT INTO upgrade SELECT 0 FROM topics WHERE topic = 'input'
"""

MIGRATIONS = [_FORMAT_1, _FORMAT_2]


def is_current(connection: Connection, place: str) -> bool:
    """Whether the database has had every migration. `place` is what an error calls it."""
    return _version(connection, place) == len(MIGRATIONS)


def migrate(connection: Connection, place: str) -> None:
    """Run the missing migrations, all in one transaction."""
    # Processes that start together take turns. There may be no table yet that they could lock.
    connection.execute(f"BEGIN; SELECT pg_advisory_xact_lock({APPLICATION_ID})")
    # Not IF NOT EXISTS, which needs the right to create a schema even where there is one.
    if not connection.execute("SELECT 1 FROM pg_namespace WHERE nspname = 'multidraft'").rowcount:
        connection.execute("CREATE SCHEMA multidraft")
    version = _version(connection, place)
    if 0 < version < len(MIGRATIONS):
        _require_no_members(connection, place)
    for migration in MIGRATIONS[version:]:
        connection.execute(f"{migration}; UPDATE format SET version = version + 1")
    connection.execute("COMMIT")


def _require_no_members(connection: Connection, place: str) -> None:
    sql = "SELECT DISTINCT host FROM members WHERE seen > clock() - ? ORDER BY host"
    hosts = [host for (host,) in connection.execute(sql, (MEMBER_LEASE,))]
    if hosts:
        raise InputError(
            f"the log at {place} needs an upgrade, but an earlier release is running on "
            f"{', '.join(hosts)}. Stop it there: multidraft quit --here"
        )


def _version(connection: Connection, place: str) -> int:
    """The log's format, which is 0 with no tables. Refuses tables that are not ours to change."""
    found = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'multidraft'")
    tables = {name for (name,) in found}
    if not tables:
        return 0
    if "format" not in tables:
        raise InputError(f"the schema multidraft at {place} is no log. Rename it.")
    [(version,)] = connection.execute("SELECT version FROM multidraft.format")
    if version > len(MIGRATIONS):
        raise InputError(
            f"the log at {place} has format {version}, and this release reads up to "
            f"{len(MIGRATIONS)}. Upgrade multidraft."
        )
    return int(version)
