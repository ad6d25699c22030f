#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "base/buffer_vector.h"
#include "net/byte_stream.h"
#include "resp/input_buffer.h"
#include "resp/output_queue.h"

// All that the command thread and an I/O thread tell each other. An I/O thread never sees a Client.
// It owns the sockets, and touches a client's buffers only where an order lends it a part: until it
// has reported on that part, or has the buffers themselves from a Close.
namespace keybell {

// To an I/O thread, which carries them out in the order of the lists.
struct Orders {
  struct Open {
    uint64_t client;
    Socket socket;
  };
  // At most one for a client, until all its bytes are reported sent or it has failed.
  struct Write {
    uint64_t client;
    size_t pieces;  // so many of `lent_output`
  };
  // For one read, once there is something. At most one for a client, until it is reported.
  struct Read {
    uint64_t client;
    // Where to read to. If it is empty, up to `most` bytes come in the report.
    std::span<char> lent_room = {};
    size_t most = 0;
    size_t expected = 0;  // see ByteStream::Expect
    // Whether to outline them, as what follows the incomplete request `lent_start`.
    bool parse = false;
    std::string_view lent_start = {};
  };
  struct Close {
    uint64_t client;
    InputBuffer input;
    OutputQueue output;
  };

  bool empty() const;
  void Clear();
  // Moves all of `later` to the ends of these lists.
  void TakeFrom(Orders& later);

  std::vector<Open> opens;
  BufferVector<Write> writes;
  BufferVector<std::string_view> lent_output;
  BufferVector<Read> reads;
  BufferVector<Close> closes;
  // Otherwise the reports of writes that could be tried at once wait for the command thread's next
  // turn, which saves most of its wake-ups.
  bool awaits_writes = false;
  // Called once what the others had to report at once has been posted.
  std::vector<std::function<void()>> afterwards;
};

// From an I/O thread. They can be about a client that has been closed since.
struct Reports {
  struct Sent {
    uint64_t client;
    size_t size;  // 0 if it has failed
  };
  struct Received {
    uint64_t client;
    size_t size;        // 0 at the end of input
    size_t enclosed;    // so many of `bytes`: all, or none if they are in lent room
    size_t mark_count;  // so many of `marks`
  };

  bool empty() const { return sent.empty() && received.empty(); }
  void Clear();
  void TakeFrom(Reports& later);

  BufferVector<Sent> sent;
  BufferVector<Received> received;
  InputBuffer bytes;
  BufferVector<uint32_t> marks;
};

}  // namespace keybell
