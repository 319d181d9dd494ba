"""The table `articles` in a PostgreSQL database."""

import math
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

import msgspec
import psycopg
from msgspec import inspect
from psycopg.conninfo import conninfo_to_dict
from psycopg.types.json import set_json_dumps

from newscrawl.delivery.columns import COLUMNS, Row
from newscrawl.delivery.targets import OWN_COLUMNS, Refused
from newscrawl.errors import NewscrawlError, UsageError


def _type(kind: inspect.Type) -> str:
    match kind:
        case inspect.StrType():
            return "text"
        case inspect.IntType():
            return "bigint"
        case inspect.BoolType():
            return "boolean"
        case inspect.DateTimeType():
            return "timestamptz"
        case inspect.ListType(item_type=inspect.StrType()):
            return "text[]"
    return "jsonb"


TYPES = {name: _type(kind) for name, kind in COLUMNS.items()}
NAMES = ", ".join(f'"{name}"' for name in TYPES)
CREATE = f"""
    CREATE TABLE articles ({", ".join(f'"{n}" {t}' for n, t in TYPES.items())}, PRIMARY KEY (id));
    CREATE INDEX ON articles (published_utc);
    CREATE INDEX ON articles (site, published_utc)"""
PRESENT = "SELECT attname FROM pg_attribute WHERE attrelid = to_regclass('articles')"
# TRUNCATE gives the table a new file, as DROP and CREATE do.
IDENTITY = "SELECT pg_relation_filenode('articles'), EXISTS (SELECT FROM articles)"
UPSERT = f"""
    INSERT INTO articles ({NAMES}) SELECT {NAMES} FROM incoming
    ON CONFLICT (id) DO UPDATE SET {", ".join(f'"{n}" = excluded."{n}"' for n in TYPES)}"""
DELETE = """
    DELETE FROM articles USING unnest(%s::text[], %s::bigint[]) AS gone (id, seq)
    WHERE articles.id = gone.id AND articles.seq <> gone.seq"""


class Table:
    batch = 2000
    interval = 1

    def __init__(self, url: str, timeout: float) -> None:
        try:
            given = conninfo_to_dict(url)
        except (psycopg.Error, UnicodeError):  # its message may quote the password
            raise UsageError(
                "cannot read the postgresql address: check its parameters, and write % as %25"
            ) from None
        user = f"{given['user']}@" if "user" in given else ""
        host = ":".join(str(given[key]) for key in ("host", "port") if key in given)
        more = urlencode(
            {k: v for k, v in given.items() if k in ("hostaddr", "service", "options")}
        )
        self.address = f"postgresql://{user}{host}/{given.get('dbname', '')}{more and '?'}{more}"
        self.timeout = timeout
        limits = {"connect_timeout": 5, "tcp_user_timeout": math.ceil(timeout * 1000)}
        self._options: dict[str, Any] = limits | {"keepalives_idle": 30} | given
        self._options["client_encoding"] = "utf8"
        self._open: psycopg.Connection | None = None

    @property
    def _connection(self) -> psycopg.Connection:
        if self._open is None:
            self._open = psycopg.connect(autocommit=True, **self._options)
            set_json_dumps(msgspec.json.encode, self._open)
        return self._open

    def prepare(self) -> str:
        execute = self._connection.execute
        if not (present := {name for (name,) in execute(PRESENT)}):
            execute(CREATE)
        elif not present >= OWN_COLUMNS:
            raise NewscrawlError("its table articles is not newscrawl's: choose another schema")
        else:
            for name in [name for name in TYPES if name not in present]:
                execute(f'ALTER TABLE articles ADD COLUMN "{name}" {TYPES[name]}')
        [(file, has_rows)] = execute(IDENTITY)
        return str(file) if has_rows else ""

    def write(self, rows: Sequence[Row], deletions: Mapping[str, int]) -> Mapping[str, str]:
        try:
            with self._connection.transaction(), self._connection.cursor() as cursor:
                cursor.execute(
                    "CREATE TEMP TABLE incoming ON COMMIT DROP"
                    f" AS SELECT {NAMES} FROM articles WITH NO DATA"
                )
                with cursor.copy("COPY incoming FROM STDIN") as copy:
                    copy.set_types(list(TYPES.values()))
                    for row in rows:
                        copy.write_row([row[name] for name in TYPES])
                cursor.execute(UPSERT)
                cursor.execute(DELETE, [list(deletions), list(deletions.values())])
        except (
            psycopg.DataError,
            psycopg.IntegrityError,
            psycopg.errors.ProgramLimitExceeded,
        ) as error:
            raise Refused(error.diag.message_primary or str(error)) from None
        return {}

    def close(self) -> None:
        if self._open:
            self._open.close()
        self._open = None
