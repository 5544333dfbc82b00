/* Holds back the signals that would end us while a target is stopped. */
#pragma once

/* Gives a signalfd of them, or -1: for `interrupt_fd`. Reading it discards a signal. */
int target_signals_hold(void);
/* Once the target is closed. A signal that was held back ends us now. */
void target_signals_release(void);
