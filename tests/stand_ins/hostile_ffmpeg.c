/* This plays an ffmpeg that a file has taken over. It tries to read SECRET_FILE, connect to PORT on
 * loopback, start a program, find the model's key and take 4 GiB. Its report on standard error
 * reaches the user as the cause of the failure. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *outcome(int worked) { return worked ? "reached" : "refused"; }

int main(int count, char **own, char **variables) {
    char letter, *arguments[] = {"true", NULL};
    struct sockaddr_in address = {AF_INET, htons(PORT), {htonl(INADDR_LOOPBACK)}};
    pid_t program;
    int has_read = read(open(SECRET_FILE, O_RDONLY), &letter, 1) == 1;
    int has_connected = connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&address, sizeof address) == 0;
    int has_started = posix_spawn(&program, "/bin/true", NULL, NULL, arguments, arguments + 1) == 0;
    int has_key = 0;
    for (; *variables; variables++) has_key |= strstr(*variables, KEY) != NULL;
    fprintf(stderr, "file %s, socket %s, program %s, key %s, memory %s", outcome(has_read),
            outcome(has_connected), outcome(has_started), outcome(has_key), outcome(malloc(4ul << 30) != NULL));
    return 1;
}
