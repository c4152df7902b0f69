/* Kills a process that moves money from several threads, and then checks its data. SILT_KILLS says how often.
 * The test's own process opens nothing: it forks, and RocksDB's threads would not be in the child. */
#include "folders.h"
#include "silt.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DEFAULT_KILLS = 50, TELLER_COUNT = 3, ACCOUNT_COUNT = 100, BULK_ROWS = 100000, SIGHTING_COUNT = 4096 };
enum { MOST_COLUMNS = 4, MOST_LIFE_US = 400000, SIGHTINGS_CHECKED = 8 };

typedef struct {
    int64_t txn, weighted_sum;
    char time[40];
} sighting;

/* What the killed processes were told. It is in shared memory, and so outlives them. */
static struct {
    _Atomic int64_t transfers[TELLER_COUNT], bulk_round, sighting_count;
    sighting sightings[SIGHTING_COUNT];
} * told;

typedef struct {
    silt_session *session;
    int number;
    unsigned seed;
    int64_t row[MOST_COLUMNS]; /* The last of the last result, */
    char text[40];             /* and its first column as text. */
    int column_count;
} client;

#define REQUIRE(condition)                                                                                             \
    do {                                                                                                               \
        if (!(condition))                                                                                              \
            give_up(#condition);                                                                                       \
    } while (0)

static _Noreturn void give_up(const char *reason) {
    fprintf(stderr, "%s\n", reason);
    _exit(EXIT_FAILURE);
}

static void on_begin(void *context, const silt_result *result) {
    ((client *)context)->column_count = result->column_count;
}

static bool on_rows(void *context, silt_rows *rows) {
    client *self = context;
    for (size_t row = 0; row < silt_rows_count(rows); row++) {
        for (int c = 0; c < self->column_count; c++)
            self->row[c] = silt_rows_is_null(rows, row, c) ? 0 : silt_rows_integer(rows, row, c);
        size_t length = 0;
        const char *text = silt_rows_text(rows, row, 0, &length);
        snprintf(self->text, sizeof self->text, "%.*s", text ? (int)length : 0, text ? text : "");
    }
    return true;
}

static void connect_client(client *self, const client *first) {
    silt_config config = {.callbacks = {self, on_begin, on_rows}, .data_folder = test_folder};
    self->session = first ? silt_connect(first->session, &config) : silt_open(&config);
    if (!silt_is_open(self->session))
        give_up(silt_last_problem(self->session)->message);
}

/* False after a conflict, which only an explicit transaction may have. */
PRINTF_LIKE(2, 3) static bool run(client *self, const char *format, ...) {
    char sql[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sql, sizeof sql, format, arguments);
    va_end(arguments);
    if (silt_run(self->session, &(silt_script){sql, strlen(sql)}) == SILT_DONE)
        return true;
    const silt_problem *problem = silt_last_problem(self->session);
    if (strcmp(problem->sqlstate, "40001") == 0 && strstr(sql, "COMMIT"))
        return false;
    fprintf(stderr, "%s\n", sql);
    give_up(problem->message);
}

static void create_tables(client *self) {
    run(self,
        "CREATE TABLE accounts (id INT PRIMARY KEY, balance BIGINT) WITH SYSTEM VERSIONING;"
        "CREATE INDEX by_balance ON accounts (balance);"
        "CREATE TABLE transfers (teller INT, n BIGINT, payer INT, payee INT, amount BIGINT, PRIMARY KEY (teller, n));"
        "CREATE TABLE bulk (id INT PRIMARY KEY, round BIGINT)");
    run(self,
        "CREATE TEMPORARY TABLE numbers (n INT) WITH ('connector' = 'datagen', 'fields.n.kind' = 'sequence',"
        " 'fields.n.start' = '0', 'fields.n.end' = '%d', 'number-of-rows' = '%d', 'rows-per-second' = '1000000000');"
        "INSERT INTO bulk SELECT n, 0 FROM numbers; INSERT INTO accounts SELECT id, 0 FROM bulk WHERE id < %d",
        BULK_ROWS - 1, BULK_ROWS, ACCOUNT_COUNT);
}

/* A commit that was not acknowledged may be there too. */
static int64_t catch_up(_Atomic int64_t *acknowledged, int64_t found) {
    REQUIRE(found >= *acknowledged);
    REQUIRE(found <= *acknowledged + 1);
    *acknowledged = found;
    return found;
}

static int64_t count_transfers(client *self, int teller) {
    run(self, "SELECT COUNT(*), MAX(n) FROM transfers WHERE teller = %d", teller);
    REQUIRE(self->row[0] == self->row[1]);
    return catch_up(&told->transfers[teller], self->row[0]);
}

static int64_t read_bulk_round(client *self) {
    run(self, "SELECT MIN(round), MAX(round), COUNT(*) FROM bulk");
    REQUIRE(self->row[0] == self->row[1] && self->row[2] == BULK_ROWS);
    return catch_up(&told->bulk_round, self->row[0]);
}

static _Noreturn void *transfer(void *context) {
    client *self = context;
    for (long long n = count_transfers(self, self->number) + 1;;) {
        int payer = rand_r(&self->seed) % ACCOUNT_COUNT;
        int payee = rand_r(&self->seed) % ACCOUNT_COUNT;
        int amount = rand_r(&self->seed) % 1000;
        if (run(self,
                "BEGIN; UPDATE accounts SET balance = balance - %d WHERE id = %d;"
                "UPDATE accounts SET balance = balance + %d WHERE id = %d;"
                "INSERT INTO transfers VALUES (%d, %lld, %d, %d, %d); COMMIT",
                amount, payer, amount, payee, self->number, n, payer, payee, amount))
            told->transfers[self->number] = n++;
    }
}

static _Noreturn void *update_in_bulk(void *context) {
    client *self = context;
    for (int64_t round = read_bulk_round(self) + 1;; round++) {
        run(self, "UPDATE bulk SET round = round + 1");
        told->bulk_round = round;
        usleep(rand_r(&self->seed) % 50000);
    }
}

static _Noreturn void *compact(void *context) {
    client *self = context;
    for (;;) {
        usleep(rand_r(&self->seed) % MOST_LIFE_US);
        run(self, "COMPACT");
    }
}

static _Noreturn void *watch(void *context) {
    client *self = context;
    for (;;) {
        run(self,
            "SELECT CAST(MAX(ROW_START) AS STRING), MAX(ROW_START_TXN), SUM(id * balance), SUM(balance) FROM accounts");
        REQUIRE(self->row[3] == 0);
        sighting *seen = &told->sightings[told->sighting_count % SIGHTING_COUNT];
        *seen = (sighting){self->row[1], self->row[2]};
        memcpy(seen->time, self->text, sizeof seen->time);
        told->sighting_count++;
        usleep(2000);
    }
}

static void work(client *first) {
    void *(*const others[])(void *) = {update_in_bulk, compact, watch};
    client clients[TELLER_COUNT + COUNT_OF(others)];
    for (int i = 0; i < (int)COUNT_OF(clients); i++) {
        clients[i] = (client){.number = i, .seed = first->seed + i};
        connect_client(&clients[i], first);
        pthread_t thread;
        REQUIRE(pthread_create(&thread, NULL, i < TELLER_COUNT ? transfer : others[i - TELLER_COUNT], &clients[i]) ==
                0);
    }
    for (;;)
        pause();
}

static void check_past(client *self, const sighting *seen) {
    run(self, "SELECT COUNT(*), SUM(id * balance) FROM accounts FOR SYSTEM_TIME AS OF TRANSACTION %lld",
        (long long)seen->txn);
    REQUIRE(self->row[0] == ACCOUNT_COUNT && self->row[1] == seen->weighted_sum);
    run(self, "SELECT COUNT(*), SUM(id * balance) FROM accounts FOR SYSTEM_TIME AS OF TIMESTAMP '%s'", seen->time);
    REQUIRE(self->row[0] == ACCOUNT_COUNT && self->row[1] == seen->weighted_sum);
}

static void check(client *self) {
    for (int teller = 0; teller < TELLER_COUNT; teller++)
        count_transfers(self, teller);
    read_bulk_round(self);
    run(self, "SELECT COUNT(*) FROM (SELECT id FROM (SELECT id, balance FROM accounts"
              " UNION ALL SELECT payer, amount FROM transfers UNION ALL SELECT payee, -amount FROM transfers) AS moves"
              " GROUP BY id HAVING SUM(balance) = 0) AS balanced");
    REQUIRE(self->row[0] == ACCOUNT_COUNT);
    /* The oldest place may have been half overwritten. */
    int64_t kept = MIN(told->sighting_count, SIGHTING_COUNT - 1);
    for (int i = 0; kept && i < SIGHTINGS_CHECKED; i++) {
        int64_t age = i ? rand_r(&self->seed) % kept : 0;
        check_past(self, &told->sightings[(told->sighting_count - 1 - age) % SIGHTING_COUNT]);
    }
    if (self->seed % 4 == 0 && silt_check(self->session, NULL) != SILT_DONE)
        give_up(silt_last_problem(self->session)->message);
}

static pid_t start(void (*job)(client *)) {
    client self = {.seed = (unsigned)random_bits()};
    pid_t child = fork();
    assert_true(child >= 0);
    if (child)
        return child;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (const int *crash = (const int[]){SIGSEGV, SIGBUS, SIGFPE, SIGILL, 0}; *crash; crash++)
        signal(*crash, SIG_DFL); /* cmocka would go on with the tests in this process. */
    setenv("TZ", "UTC", true);
    connect_client(&self, NULL);
    job(&self);
    silt_close(self.session);
    _exit(EXIT_SUCCESS);
}

static int wait_for(pid_t child) {
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    return status;
}

TEST(no_commit_is_lost_or_half_there_after_a_kill) {
    const char *setting = getenv("SILT_KILLS");
    long kills = setting ? strtol(setting, NULL, 10) : DEFAULT_KILLS;
    told = mmap(NULL, sizeof *told, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_int_equal(wait_for(start(create_tables)), 0);
    /* On a slow machine it goes on until the kills have had something to break. */
    long done = 0;
    for (; done < kills || !told->transfers[0] || !told->bulk_round; done++) {
        pid_t child = start(work);
        bool is_early = random_between(0, 4) == 0; /* To fall within recovery. */
        usleep(random_between(0, is_early ? MOST_LIFE_US / 8 : MOST_LIFE_US * (1 + done / kills)));
        kill(child, SIGKILL);
        assert_int_equal(wait_for(child), SIGKILL);
        if (random_between(0, 3))
            assert_int_equal(wait_for(start(check)), 0);
    }
    assert_int_equal(wait_for(start(check)), 0);
    print_message("%ld kills, %lld transfers by the first teller, %lld bulk updates\n", done,
                  (long long)told->transfers[0], (long long)told->bulk_round);
}

int main(void) {
    const struct CMUnitTest tests[] = {FOLDER_TEST(no_commit_is_lost_or_half_there_after_a_kill)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
