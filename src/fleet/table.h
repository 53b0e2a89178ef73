/* A fleet job's summary, printed. */
#ifndef PK_FLEET_TABLE_H
#define PK_FLEET_TABLE_H

#include "fleet/summary.h"

/* It lists the first few recordings that were lost. JSON lists all. */
void pk_fleet_write_table(const struct pk_fleet_summary *summary, struct pk_writer *out);

void pk_fleet_write_json(const struct pk_fleet_summary *summary, struct pk_writer *out);

#endif
