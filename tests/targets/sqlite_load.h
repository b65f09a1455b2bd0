/* A load for SQLite: each round inserts, looks up, updates and deletes rows of a table in memory.
 */
#pragma once

#include <sqlite3.h>
#include <stdlib.h>

#include "function.h"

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

struct sqlite_load {
	sqlite3 *database;
	sqlite3_stmt *prepared[STATEMENT_COUNT];
};

FUNCTION void sqlite_load_open(struct sqlite_load *load)
{
	/* The statistics would make all threads share a lock. */
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
	if (sqlite3_open(":memory:", &load->database) ||
	    sqlite3_exec(load->database,
			 "CREATE TABLE item (id INTEGER PRIMARY KEY, name TEXT, price INTEGER);"
			 "CREATE INDEX by_name ON item (name)",
			 NULL, NULL, NULL))
		exit(1);
	for (size_t i = 0; i < STATEMENT_COUNT; i++) {
		if (sqlite3_prepare_v2(load->database, statements[i], -1, &load->prepared[i], NULL))
			exit(1);
	}
}

FUNCTION long sqlite_load_round(struct sqlite_load *load, long round)
{
	long sum = 0;

	for (size_t i = 0; i < STATEMENT_COUNT; i++)
		sum += run_statement(load->prepared[i], round % ROWS);
	return sum;
}
