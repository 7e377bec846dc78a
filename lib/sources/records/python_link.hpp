// The compiler's connection to the Python code that reads datasets, Parquet, video and URLs for it.
// docs/architecture.md lists the requests. Any threads may ask at once, each on a socket of its
// own.
#pragma once

#include <sys/types.h>

#include <condition_variable>
#include <mutex>
#include <vector>

#include "base/json.hpp"
#include "sources/inventory.hpp"

namespace dlcache {

/// A request or its reply. What JSON cannot carry, such as pixels and paths, is in the blobs.
struct LinkMessage {
  Json head;
  std::vector<std::string> blobs = {};
};

class PythonLink {
 public:
  /// Takes over the sockets of the Python process that started this one. Without any, it starts the
  /// Python that DLCACHE_PYTHON names, or else python3, with `connections` new sockets.
  PythonLink(std::vector<int> sockets, int connections);
  PythonLink(const PythonLink&) = delete;
  PythonLink& operator=(const PythonLink&) = delete;
  ~PythonLink();

  /// Calls `heartbeat` while it waits. If that throws, the socket is not used again.
  /// A reply that reports an error is thrown: as Error for one
  /// sample, as Refusal or std::invalid_argument for the options, and otherwise as SourceFailure.
  LinkMessage ask(const LinkMessage& request, const Heartbeat& heartbeat);

 private:
  void start_python(int connections);
  int take_socket(const Heartbeat& heartbeat);

  std::vector<int> sockets_;
  pid_t child_ = 0;
  std::mutex mutex_;
  std::condition_variable freed_;
  std::vector<int> idle_;
  /// Whether a socket has been closed from the other end.
  bool is_broken_ = false;
};

}  // namespace dlcache
