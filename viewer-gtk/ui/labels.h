/* With G_MESSAGES_DEBUG=gtv-labels, logs the texts of each window and their places whenever they change. A
 * test or a script can then wait for one and click on it, whatever the fonts and the theme. */
#pragma once

/* For all windows made after this call. */
void labels_log(void);
