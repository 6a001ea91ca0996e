/* A native game module. Its command `pc NAME` prints every read of a script, as README.md says. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { PRINT = 0, ARGV = 9, LOCATE_GAME_DATA = 15, LOAD = 578, FREE, READ, FILE_AND_LINE };
enum { INIT = 0, CONSOLE_COMMAND = 9, NUMBER = 3, FAILURES_AT_END = 50 };

static intptr_t (*trap)(intptr_t, ...);
static char entities[1024][600], players[64][500];

void dllEntry(intptr_t (*engine)(intptr_t, ...)) { trap = engine; }

static void record(char *name) {
    struct { int type, subtype, integer; unsigned float_bits; char text[1024]; } token;
    char row[5000], file[1024], *end;
    intptr_t script = trap(LOAD, name);
    sprintf(row, "P:= %s\n", name);
    trap(PRINT, row);
    for (int failures = 0, line; script && failures < FAILURES_AT_END;) {
        failures = trap(READ, script, &token) ? 0 : failures + 1;
        trap(FILE_AND_LINE, script, file, &line);
        end = row + sprintf(row, "P:%d", line);
        if (!failures) {
            end += sprintf(end, " %d %x ", token.type, token.subtype);
            if (token.type == NUMBER) end += sprintf(end, "%d %x ", token.integer, token.float_bits);
            *end++ = '[';
            for (unsigned char *c = (unsigned char *)token.text; *c; c++)
                end += sprintf(end, *c < ' ' || *c > '~' || strchr("%^", *c) ? "%%%02x" : "%c", *c);
            *end++ = ']';
        }
        strcpy(end, "\n");
        trap(PRINT, row);
    }
    trap(FREE, script);
}

intptr_t vmMain(int command) {
    char name[256];
    if (command == INIT) trap(LOCATE_GAME_DATA, entities, 64L, 600L, players, 500L);
    if (command != CONSOLE_COMMAND) return 0;
    trap(ARGV, 1L, name, sizeof name);
    record(name);
    return 1;
}
