/* cli/upkeep.h: silt backup, restore and check. Each returns the exit status. */
#pragma once

/* A backup is a data folder, so backing up and restoring are the same work. */
int copy_command(const char *folder, const char *target);
int check_command(const char *folder);
