/*
 * sqlite_driver ROUNDS: inserts, looks up, updates and deletes rows of an in-memory table, and
 * prints a checksum. With ROUNDS 0 it goes on for ever, and shows its progress in a meter.
 */
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

#include "function.h"
#include "meter.h"

#define ROWS 2000

static const char *const statements[] = {
	"INSERT OR REPLACE INTO item VALUES (?1, printf('name-%d', ?1 * 7919 % 1009), ?1 % 97)",
	"SELECT length(name) + price FROM item WHERE id = ?1",
	"SELECT count(*), sum(price) FROM item WHERE id BETWEEN ?1 - 20 AND ?1",
	"UPDATE item SET price = price + 1 WHERE id = ?1 / 2",
	"SELECT id FROM item WHERE name >= printf('name-%d', ?1) ORDER BY name LIMIT 5",
	"DELETE FROM item WHERE id = ?1 - 1000",
};

#define STATEMENT_COUNT (sizeof(statements) / sizeof(*statements))

FUNCTION long run_statement(sqlite3_stmt *statement, long key)
{
	long sum = 0;

	sqlite3_bind_int64(statement, 1, key);
	while (sqlite3_step(statement) == SQLITE_ROW)
		sum += sqlite3_column_int64(statement, 0);
	if (sqlite3_reset(statement) != SQLITE_OK)
		exit(1);
	return sum;
}

int main(int argc, char **argv)
{
	long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 0, sum = 0;
	sqlite3_stmt *prepared[STATEMENT_COUNT];
	volatile long *progress = meter_open();
	sqlite3 *database;

	if (sqlite3_open(":memory:", &database) ||
	    sqlite3_exec(database,
			 "CREATE TABLE item (id INTEGER PRIMARY KEY, name TEXT, price INTEGER);"
			 "CREATE INDEX by_name ON item (name)",
			 NULL, NULL, NULL))
		return 1;
	for (size_t i = 0; i < STATEMENT_COUNT; i++) {
		if (sqlite3_prepare_v2(database, statements[i], -1, &prepared[i], NULL))
			return 1;
	}
	for (long round = 0; !rounds || round < rounds; round++) {
		for (size_t i = 0; i < STATEMENT_COUNT; i++)
			sum += run_statement(prepared[i], round % ROWS);
		*progress = round + 1;
	}
	for (size_t i = 0; i < STATEMENT_COUNT; i++)
		sqlite3_finalize(prepared[i]);
	printf("%ld\n", sum);
	return sqlite3_close(database);
}
