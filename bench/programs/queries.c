/*
 * queries WORKERS SLEEPERS ROUNDS: SQLite answers 2,000 point queries a round.
 *
 * With no workers, one thread makes one system call between queries. Otherwise each worker blocks
 * all signals and serves one loopback connection, and a client process asks them in turn. The
 * client prints the percentiles of its waiting times, in microseconds.
 */
#include <assert.h>
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { ROWS = 500, QUERIES_PER_ROUND = 2000, MOST_WORKERS = 400 };

static sqlite3_stmt *open_table(void) {
    sqlite3 *database;
    sqlite3_stmt *query;
    assert(sqlite3_open(":memory:", &database) == SQLITE_OK);
    char *const script = sqlite3_mprintf(
        "create table t(id integer primary key, name text, score real);"
        "with recursive n(i) as (select 0 union all select i + 1 from n where i < %d)"
        "insert into t select i, 'user' || (i * 7919 %% 1000), i / 7.0 from n",
        ROWS);
    assert(sqlite3_exec(database, script, NULL, NULL, NULL) == SQLITE_OK);
    sqlite3_free(script);
    assert(sqlite3_prepare_v2(database, "select upper(name) || ':' || score from t where id = ?",
                              -1, &query, NULL) == SQLITE_OK);
    return query;
}

static int answer(sqlite3_stmt *query, unsigned key) {
    sqlite3_bind_int(query, 1, (int)(key * 2654435761U % ROWS));
    assert(sqlite3_step(query) == SQLITE_ROW);
    const int size = sqlite3_column_bytes(query, 0);
    sqlite3_reset(query);
    return size;
}

static void *serve(void *connection) {
    const int fd = (int)(long)connection;
    sqlite3_stmt *const query = open_table();
    for (unsigned key; read(fd, &key, sizeof key) == sizeof key;) {
        const int size = answer(query, key);
        assert(write(fd, &size, sizeof size) == sizeof size);
    }
    return NULL;
}

static void *sleep_forever(void *unused) {
    for (;;)
        pause();
}

static long microseconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (time.tv_sec * 1000000) + (time.tv_nsec / 1000);
}

static void ask(const struct sockaddr_in *server, int workers, unsigned queries) {
    enum { LONGEST = 100000 };
    static unsigned waits[LONGEST + 1];
    int fds[MOST_WORKERS] = {0};
    for (int i = 0; i < workers; i++) {
        fds[i] = socket(AF_INET, SOCK_STREAM, 0);
        assert(fds[i] >= 0);
        assert(connect(fds[i], (const struct sockaddr *)server, sizeof *server) == 0);
    }
    for (unsigned key = 0; key < queries; key++) {
        const long start = microseconds();
        assert(write(fds[key % workers], &key, sizeof key) == sizeof key);
        assert(read(fds[key % workers], &(int){0}, sizeof(int)) == sizeof(int));
        const long wait = microseconds() - start;
        waits[wait < LONGEST ? wait : LONGEST]++;
    }
    const double shares[] = {0.5, 0.999, 0.9999};
    for (unsigned wait = 0, seen = 0, next = 0; next < 3; wait++)
        for (seen += waits[wait]; next < 3 && seen >= shares[next] * queries; next++)
            printf("p%g %u\n", 100 * shares[next], wait);
    fflush(stdout);
}

static void serve_client(int workers, unsigned queries) {
    struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    assert(listener >= 0);
    assert(bind(listener, (struct sockaddr *)&address, sizeof address) == 0);
    assert(getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) == 0);
    assert(listen(listener, MOST_WORKERS) == 0);
    if (fork() == 0) {
        ask(&address, workers, queries);
        _exit(0);
    }
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    pthread_t threads[MOST_WORKERS];
    for (int i = 0; i < workers; i++)
        pthread_create(&threads[i], NULL, serve, (void *)(long)accept(listener, NULL, NULL));
    for (int i = 0; i < workers; i++)
        pthread_join(threads[i], NULL);
    wait(NULL);
}

int main(int argc, char **argv) {
    assert(argc == 4 && atoi(argv[1]) <= MOST_WORKERS);
    const int workers = atoi(argv[1]);
    const unsigned queries = QUERIES_PER_ROUND * (unsigned)atoi(argv[3]);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 16);
    for (int sleepers = atoi(argv[2]); sleepers > 0; sleepers--)
        pthread_create(&(pthread_t){0}, &small, sleep_forever, NULL);
    if (workers) {
        serve_client(workers, queries);
        return 0;
    }
    sqlite3_stmt *const query = open_table();
    for (unsigned key = 0; key < queries; key++)
        answer(query, key + (unsigned)getppid() % 2);
}
