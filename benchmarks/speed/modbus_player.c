/* Usage: modbus_player FILE PORT SOURCES TAGS
 *
 * FILE holds rows of SOURCES * TAGS big-endian float32 values. Each source has a port of its own,
 * from PORT on, and moves to its next row when its first register is read. When the first source's
 * last register has been read, the time is printed in microseconds. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <modbus/modbus.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

enum { MOST_SOURCES = 100, ADDRESS = 8, COUNT = 10 };

int main(int argc, char **argv) {
  if (argc != 5) return 2;
  int file = open(argv[1], O_RDONLY), sources = atoi(argv[3]), words = 2 * atoi(argv[4]);
  modbus_t *links[MOST_SOURCES];
  modbus_mapping_t *tables[MOST_SOURCES];
  struct pollfd ready[MOST_SOURCES];
  long rows[MOST_SOURCES] = {0};
  for (int s = 0; s < sources; s++) {
    links[s] = modbus_new_tcp("127.0.0.1", atoi(argv[2]) + s);
    tables[s] = modbus_mapping_new(0, 0, words, 0);
    ready[s] = (struct pollfd){modbus_tcp_listen(links[s], 1), POLLIN};
    if (ready[s].fd < 0) return 1;
  }
  setlinebuf(stdout);
  puts("ready");

  while (poll(ready, sources, -1) > 0)
    for (int s = 0; s < sources; s++) {
      if (!ready[s].revents) continue;
      if (modbus_get_socket(links[s]) < 0) {
        ready[s].fd = modbus_tcp_accept(links[s], &ready[s].fd);
        continue;
      }
      uint8_t request[MODBUS_TCP_MAX_ADU_LENGTH];
      int size = modbus_receive(links[s], request);
      if (size < 0) return 0;
      int address = MODBUS_GET_INT16_FROM_INT8(request, ADDRESS);
      uint16_t *registers = tables[s]->tab_registers;
      if (address == 0) {
        if (pread(file, registers, 2 * words, 2 * words * (rows[s]++ * sources + s)) <= 0) return 1;
        for (int w = 0; w < words; w++) registers[w] = ntohs(registers[w]);
      }
      struct timeval now;
      gettimeofday(&now, NULL);
      modbus_reply(links[s], request, size, tables[s]);
      if (s == 0 && address + MODBUS_GET_INT16_FROM_INT8(request, COUNT) == words)
        printf("%ld%06ld\n", now.tv_sec, now.tv_usec);
    }
}
