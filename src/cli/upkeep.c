#include "cli/upkeep.h"

#include "cli/console.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static silt_session *start(void) {
    (void)signal(SIGXFSZ, SIG_IGN);
    console_init();
    return silt_open(&(silt_config){0});
}

static int finish(silt_session *session, silt_status status) {
    if (status != SILT_DONE)
        console_problem(silt_last_problem(session));
    silt_close(session);
    return status == SILT_DONE ? EXIT_SUCCESS : EXIT_FAILURE;
}

int copy_command(const char *folder, const char *target) {
    silt_session *session = start();
    return finish(session, silt_copy_folder(session, folder, target));
}

int check_command(const char *folder) {
    silt_session *session = start();
    silt_status status = silt_check(session, folder);
    if (status == SILT_DONE)
        puts("ok");
    return finish(session, status);
}
