/* When the live file is node-local, a thread copies it to the trace's folder every few seconds and on
 * SIGTERM, so that a node which is wiped after the job loses only its last moments. */
#pragma once

void drain_start(int live, int journal, const char *snapshot_path);

/* Waits a bounded time for a fresh copy. Safe in a signal handler; does nothing if there is no drain. */
void drain_now(void);

/* Makes a last copy and ends the thread. */
void drain_stop(void);

void drain_forget_in_child(void);
