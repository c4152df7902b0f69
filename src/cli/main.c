/* The silt command: its arguments and its help. */
#include "cli/demo.h"
#include "cli/run.h"
#include "cli/upkeep.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char help[] =
    "Silt is a streaming SQL database that remembers. It speaks Apache Flink's dialect.\n"
    "\n"
    "Usage:\n"
    "  silt run [OPTIONS] SCRIPT    run the statements in a file\n"
    "  silt run [OPTIONS] -c SQL    run the statements given\n"
    "  silt run [OPTIONS] -         run the statements on standard input\n"
    "  silt demo                    show a correction flowing through a view\n"
    "  silt backup DIR TARGET       copy a data folder, with all its history\n"
    "  silt restore BACKUP DIR      make a data folder from a backup\n"
    "  silt check DIR               read all of a data folder, and report damage\n"
    "\n"
    "Options:\n"
    "      --data DIR       keep tables and definitions in this folder (default: none are kept)\n"
    "  -o, --output FORM    table (the default), changelog, csv or jsonl\n"
    "      --threads N      threads for each job (default: one for each core)\n"
    "      --batch-size N   rows that an operator takes at once (default: 2048)\n"
    "  -h, --help           show this help\n"
    "      --version        show the version\n"
    "\n"
    "Results go to standard output; notices, progress and errors to standard error.\n"
    "A relative 'path' starts at the script's folder. Ctrl-C stops cleanly.\n"
    "Exit status: 0, 1 after a failed statement, 2 for wrong usage.\n"
    "\n"
    "Example:\n"
    "  silt run -c \"SELECT word, COUNT(*) FROM (VALUES 'a', 'b', 'a') AS t(word) GROUP BY word\"\n";

enum { OPTION_THREADS = 256, OPTION_BATCH_SIZE, OPTION_DATA, OPTION_VERSION };

static const struct option long_options[] = {
    {"output", required_argument, NULL, 'o'},
    {"command", required_argument, NULL, 'c'},
    {"data", required_argument, NULL, OPTION_DATA},
    {"threads", required_argument, NULL, OPTION_THREADS},
    {"batch-size", required_argument, NULL, OPTION_BATCH_SIZE},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, OPTION_VERSION},
    {0},
};

__attribute__((format(printf, 1, 2))) static _Noreturn void fail_usage(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)fputs("silt: ", stderr);
    (void)vfprintf(stderr, format, arguments);
    (void)fputs("\nTry \"silt --help\" for the usage.\n", stderr);
    va_end(arguments);
    exit(EXIT_USAGE);
}

static silt_form parse_form(const char *name) {
    static const char *const names[] = {[SILT_FORM_VALUES] = "table",
                                        [SILT_FORM_CHANGELOG] = "changelog",
                                        [SILT_FORM_CSV] = "csv",
                                        [SILT_FORM_JSONL] = "jsonl"};
    for (silt_form form = SILT_FORM_VALUES; form <= SILT_FORM_JSONL; form++) {
        if (strcmp(name, names[form]) == 0)
            return form;
    }
    fail_usage("--output must be table, changelog, csv or jsonl, not \"%s\"", name);
}

static int parse_count(const char *option, const char *text, int max) {
    char *end = NULL;
    long count = strtol(text, &end, 10);
    if (*end || count < 1 || count > max)
        fail_usage("%s must be a whole number from 1 to %d, not \"%s\"", option, max, text);
    return (int)count;
}

static void apply_option(int option, const char *word, run_request *request) {
    switch (option) {
    case 'o':
        request->config.form = parse_form(optarg);
        break;
    case 'c':
        if (request->sql)
            fail_usage("-c can be given only once; put semicolons between statements");
        request->sql = optarg;
        break;
    case OPTION_DATA:
        if (!optarg[0])
            fail_usage("--data needs the name of a folder");
        request->config.data_folder = optarg;
        break;
    case OPTION_THREADS:
        request->config.threads = parse_count("--threads", optarg, SILT_MAX_THREADS);
        break;
    case OPTION_BATCH_SIZE:
        request->config.batch_size = parse_count("--batch-size", optarg, SILT_MAX_BATCH_SIZE);
        break;
    case 'h':
        (void)fputs(help, stdout);
        exit(EXIT_SUCCESS);
    case OPTION_VERSION:
        printf("silt %s\n", silt_version());
        exit(EXIT_SUCCESS);
    case ':':
        fail_usage("%s needs a value", word);
    default:
        if (optopt && optopt < OPTION_THREADS)
            fail_usage("there is no option \"-%c\"", optopt);
        fail_usage("there is no option \"%s\"", word);
    }
}

/* --data may stand for the data folder. */
static int upkeep_command(const char *command, const char *data, char **words, int count) {
    if (strcmp(command, "check") == 0) {
        if (count != (data ? 0 : 1))
            fail_usage("the usage is \"silt check DIR\"");
        return check_command(data ? data : words[0]);
    }
    bool is_backup = strcmp(command, "backup") == 0;
    if (count != (data ? 1 : 2))
        fail_usage("the usage is \"silt %s\"", is_backup ? "backup DIR TARGET" : "restore BACKUP DIR");
    if (!data)
        return copy_command(words[0], words[1]);
    return is_backup ? copy_command(data, words[0]) : copy_command(words[0], data);
}

int main(int argc, char **argv) {
    run_request request = {0};
    for (int option; (option = getopt_long(argc, argv, ":o:c:h", long_options, NULL)) != -1;)
        apply_option(option, argv[optind - 1], &request);
    if (optind == argc) {
        (void)fputs(help, stderr);
        return EXIT_USAGE;
    }
    const char *command = argv[optind++];
    if (strcmp(command, "help") == 0)
        apply_option('h', command, &request);
    if (strcmp(command, "backup") == 0 || strcmp(command, "restore") == 0 || strcmp(command, "check") == 0)
        return upkeep_command(command, request.config.data_folder, argv + optind, argc - optind);
    if (strcmp(command, "demo") == 0) {
        if (optind < argc || request.sql || request.config.data_folder)
            fail_usage("demo takes no arguments");
        return demo_command();
    }
    if (strcmp(command, "run") != 0)
        fail_usage("there is no command \"%s\"; to run a script, use \"silt run SCRIPT\"", command);
    if (argc - optind + (request.sql != NULL) > 1)
        fail_usage("give one script, or -c, or \"-\" for standard input");
    request.path = optind < argc ? argv[optind] : "-";
    if (optind == argc && !request.sql && isatty(STDIN_FILENO))
        fail_usage("nothing to run: give a script, or -c SQL");
    return run_command(&request);
}
