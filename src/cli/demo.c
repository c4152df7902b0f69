#include "cli/demo.h"

#include "cli/console.h"
#include "cli/run.h"

#include <string.h>

typedef struct {
    const char *story;      /* Printed. */
    const char *background; /* SQL that is run, */
    const char *shown;      /* and SQL that is printed, too. */
} demo_step;

static const demo_step steps[] = {
    {"Orders are valued at the rate in force on their day, by a view that keeps its history.\n",
     "SET 'table.local-time-zone' = 'UTC';"
     "SET silt.commit_time = '2025-10-01 00:00:00';"
     "CREATE TABLE rates (currency STRING, rate DECIMAL(4, 2), starts DATE, ends DATE, PERIOD FOR term (starts, ends),"
     "  PRIMARY KEY (currency, term WITHOUT OVERLAPS)) WITH SYSTEM VERSIONING;"
     "CREATE TABLE orders (id INT PRIMARY KEY, day DATE, amount INT, currency STRING) WITH SYSTEM VERSIONING;"
     "INSERT INTO rates VALUES ('EUR', 1.10, '2025-10-01', '9999-12-31');",
     "  CREATE MATERIALIZED VIEW report WITH SYSTEM VERSIONING AS\n"
     "  SELECT o.id, o.day, o.amount, r.rate, o.amount * r.rate AS dollars\n"
     "  FROM orders o JOIN rates FOR VALID_TIME AS OF o.day AS r ON r.currency = o.currency;\n"},
    {"\nThree orders are reported on 5 October. On the 6th, the rate of the 3rd turns out to be wrong.\n",
     "SET silt.commit_time = '2025-10-05 09:00:00';"
     "INSERT INTO orders VALUES (1, '2025-10-02', 100, 'EUR'), (2, '2025-10-03', 200, 'EUR'),"
     "  (3, '2025-10-04', 300, 'EUR');"
     "SET silt.commit_time = '2025-10-06 09:00:00';",
     "  UPDATE rates FOR PORTION OF term FROM '2025-10-03' TO '2025-10-04' SET rate = 1.25;\n"},
    {"\nThe same commit revalues that day's order, and no other. The report as it is known now:\n", "",
     "  SELECT *, CAST(ROW_START AS DATE) AS known_since FROM report ORDER BY id;\n"},
    {"\nNothing was overwritten. The report as it was recorded on 5 October:\n", "",
     "  SELECT * FROM report FOR SYSTEM_TIME AS OF '2025-10-05 12:00:00' ORDER BY id;\n"},
};

static silt_status run_text(silt_session *session, const char *sql) {
    return silt_run(session, &(silt_script){sql, strlen(sql)});
}

static silt_status tell_story(silt_session *session, const void *context) {
    (void)context;
    silt_status status = SILT_DONE;
    for (size_t i = 0; status == SILT_DONE && i < sizeof steps / sizeof steps[0]; i++) {
        const demo_step *step = &steps[i];
        if (!console_write(step->story, strlen(step->story)) || !console_write(step->shown, strlen(step->shown)))
            return SILT_STOPPED;
        status = run_text(session, step->background);
        if (status == SILT_DONE)
            status = run_text(session, step->shown);
    }
    return status;
}

int demo_command(void) {
    return run_in_session((silt_config){0}, tell_story, NULL);
}
