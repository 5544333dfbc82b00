/* A line on stderr that says what grapnel is busy with and for how long, once that has taken a second. It is drawn only
 * on a terminal, from the foreground. For the main thread, and not before a fork. */
#pragma once

/* Until this is called nothing is drawn, so the libraries never print. */
void progress_allow(void);

/* `work` is as "reading the trace", and is borrowed. */
void progress_show(const char *work);
/* Wipes the line, if there is one. For before anything else is written where it could reach the terminal. */
void progress_hide(void);
