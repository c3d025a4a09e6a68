"""Database statements whose SQL is made once, for the paths that every evaluation takes.

Django needs several times longer to build a small query than the database needs to answer it.
"""

import inspect
from collections.abc import Callable, Sequence
from copy import copy
from datetime import datetime
from functools import wraps
from typing import Any, ParamSpec, TypeVar, cast
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import DateTimeField, Expression, Field, Model, QuerySet, TextField, UUIDField

Arguments = ParamSpec("Arguments")
Row = TypeVar("Row")

_FIELDS = {UUID: UUIDField, str: TextField, datetime: DateTimeField}


class _Argument(Expression):
    """Stands in a compiled query, and among its parameters, for an argument of each call."""

    def __init__(self, position: int, kind: type) -> None:
        super().__init__(output_field=_FIELDS[kind]())
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", [self]


def compiled(build: Callable[Arguments, QuerySet[Any, Row]]) -> Callable[Arguments, list[Row]]:
    """Turns a function that builds a query into one that returns its rows.

    `build` runs once for each set of keyword arguments. It may use the positional ones, of the types in `_FIELDS`,
    only as values in filters. Anything else that it reads, such as the clock, would be fixed for good.
    """
    positional = [p for p in inspect.signature(build).parameters.values() if p.kind != p.KEYWORD_ONLY]
    stand_ins = [_Argument(position, parameter.annotation) for position, parameter in enumerate(positional)]
    known: dict[object, tuple[Any, ...]] = {}

    @wraps(build)
    def rows(*arguments: Any, **constants: Any) -> list[Row]:
        connection = connections[DEFAULT_DB_ALIAS]
        if (key := (connection.vendor, *constants.items())) not in known:
            queryset = build(*stand_ins, **constants)  # type: ignore[arg-type]
            compiler = queryset.query.get_compiler(connection=connection)
            known[key] = queryset, compiler, *compiler.as_sql()
        queryset, compiler, sql, parameters = known[key]
        values = [
            p.output_field.get_db_prep_value(arguments[p.position], connection) if isinstance(p, _Argument) else p
            for p in parameters
        ]
        # Django still runs it and makes the rows, through copies, since threads share the originals.
        compiler, queryset = copy(compiler), queryset.all()
        compiler.connection, compiler.as_sql = connection, lambda: (sql, values)
        queryset.query.get_compiler = lambda *_, **__: compiler
        return list(queryset)

    return rows


def insert(rows: Sequence[Model]) -> None:
    """Stores new rows of one model. A key that the database chooses is not read back."""
    if rows:
        meta = rows[0]._meta
        fields = [field for field in meta.concrete_fields if field is not meta.auto_field]
        columns, marks = ", ".join(f'"{field.column}"' for field in fields), ", ".join(["%s"] * len(fields))
        _execute(f'INSERT INTO "{meta.db_table}" ({columns}) VALUES ({marks})', rows, fields)


def update(rows: Sequence[Model], names: Sequence[str]) -> None:
    """Stores some fields of rows of one model."""
    if rows:
        meta = rows[0]._meta
        fields = [cast(Field, meta.get_field(name)) for name in names]
        assignments = ", ".join(f'"{field.column}" = %s' for field in fields)
        _execute(f'UPDATE "{meta.db_table}" SET {assignments} WHERE "{meta.pk.column}" = %s', rows, (*fields, meta.pk))


def _execute(sql: str, rows: Sequence[Model], fields: Sequence[Field]) -> None:
    connection = connections[DEFAULT_DB_ALIAS]
    values = ([field.get_db_prep_save(getattr(row, field.attname), connection) for field in fields] for row in rows)
    with connection.cursor() as cursor:
        if len(rows) == 1:  # psycopg's pipeline costs more than it saves here
            cursor.execute(sql, next(values))
        else:
            cursor.executemany(sql, values)  # type: ignore[arg-type]
