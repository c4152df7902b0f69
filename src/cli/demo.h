/* cli/demo.h: silt demo. */
#pragma once

/* Returns the exit status. */
int demo_command(void);
