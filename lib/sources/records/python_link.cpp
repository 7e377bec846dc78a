#include "sources/records/python_link.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/refusal.hpp"
#include "sources/escape.hpp"
#include "sources/skipping.hpp"

namespace dlcache {
namespace {

constexpr int kLinkPollMilliseconds = 50;
constexpr int kMaxConnections = 64;

/// The working folder is left off the path, since it may be a dataset with modules of any name.
constexpr const char* kHelperProgram =
    "import sys; sys.path[:] = filter(None, sys.path); from dlcache._sources import helper; "
    "helper.main(sys.argv[1:])";

[[noreturn]] void fail_disconnected() {
  throw SourceFailure(
      "the Python process that reads the source exited unexpectedly. It may have crashed, run out "
      "of memory, or failed to import dlcache");
}

void send_all(int socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const auto count = TEMP_FAILURE_RETRY(::send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL));
    if (count < 0) {
      fail_disconnected();
    }
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

void receive_all(int socket, std::span<std::byte> out, const Heartbeat& heartbeat) {
  while (!out.empty()) {
    const auto count = ::recv(socket, out.data(), out.size(), MSG_DONTWAIT);
    if (count > 0) {
      out = out.subspan(static_cast<std::size_t>(count));
    } else if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
      heartbeat();  // After Ctrl-C, that is the cause to report.
      fail_disconnected();
    } else if (pollfd ready = {socket, POLLIN, 0}; ::poll(&ready, 1, kLinkPollMilliseconds) <= 0) {
      heartbeat();
    }
  }
}

/// A message is the number of its pieces, their sizes, and the pieces. The first piece is the JSON.
void send_message(int socket, const LinkMessage& message) {
  std::string pieces = dump_json(message.head);
  std::vector<std::uint64_t> numbers = {message.blobs.size() + 1, pieces.size()};
  for (const std::string& blob : message.blobs) {
    numbers.push_back(blob.size());
    pieces += blob;
  }
  send_all(socket, std::string(text_of(std::as_bytes(std::span(numbers)))) + pieces);
}

LinkMessage receive_message(int socket, const Heartbeat& heartbeat) {
  std::uint64_t count = 0;
  receive_all(socket, std::as_writable_bytes(std::span(&count, 1)), heartbeat);
  std::vector<std::uint64_t> sizes(count);
  receive_all(socket, std::as_writable_bytes(std::span(sizes)), heartbeat);
  std::vector<std::string> pieces;
  for (const std::uint64_t size : sizes) {
    receive_all(socket, std::as_writable_bytes(std::span(pieces.emplace_back(size, '\0'))),
                heartbeat);
  }
  Json head = parse_json(pieces.at(0), "Python's reply");
  pieces.erase(pieces.begin());
  return {std::move(head), std::move(pieces)};
}

[[noreturn]] void throw_reported(const Json& reply) {
  const std::string message = printable(reply.at("error").get<std::string>());
  const std::string kind = reply.at("kind");
  if (kind == "sample") {
    throw Error(message);
  }
  if (kind == "usage") {
    throw std::invalid_argument(message);
  }
  if (kind != "refusal") {
    throw SourceFailure(message);
  }
  std::vector<Remedy> remedies;
  for (const Json& remedy : reply.at("remedies")) {
    remedies.push_back({printable(remedy.at(0).get<std::string>()), remedy.at(1)});
  }
  throw Refusal(message, std::move(remedies));
}

}  // namespace

PythonLink::PythonLink(std::vector<int> sockets, int connections) : sockets_(std::move(sockets)) {
  if (sockets_.empty()) {
    start_python(std::min(connections, kMaxConnections));
  }
  idle_ = sockets_;
}

void PythonLink::start_python(int connections) {
  const char* chosen = std::getenv("DLCACHE_PYTHON");  // NOLINT(concurrency-mt-unsafe)
  std::vector<std::string> words = {chosen != nullptr ? chosen : "python3", "-c", kHelperProgram};
  std::vector<int> theirs;
  for (int i = 0; i < connections; ++i) {
    std::array<int, 2> pair = {};
    if (::socketpair(AF_UNIX, SOCK_STREAM, 0, pair.data()) != 0) {
      fail_errno("connect to", words[0]);
    }
    ::fcntl(pair[0], F_SETFD, FD_CLOEXEC);
    sockets_.push_back(pair[0]);
    theirs.push_back(pair[1]);
    words.push_back(std::to_string(pair[1]));
  }
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  // Standard output carries the command's result.
  ::posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  const int error =
      ::posix_spawnp(&child_, arguments[0], &actions, nullptr, arguments.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  std::ranges::for_each(theirs, ::close);
  if (error != 0) {
    fail(
        "this source needs the dlcache Python package, but {} cannot be started: {}. Set "
        "DLCACHE_PYTHON to a Python interpreter in which dlcache is installed",
        quote(words[0]), std::generic_category().message(error));
  }
}

PythonLink::~PythonLink() {
  std::ranges::for_each(sockets_, ::close);
  if (child_ > 0) {
    ::kill(child_, SIGKILL);
    TEMP_FAILURE_RETRY(::waitpid(child_, nullptr, 0));
  }
}

int PythonLink::take_socket(const Heartbeat& heartbeat) {
  for (;; heartbeat()) {
    std::unique_lock lock(mutex_);
    freed_.wait_for(lock, std::chrono::milliseconds(kLinkPollMilliseconds),
                    [&] { return is_broken_ || !idle_.empty(); });
    if (is_broken_) {
      fail_disconnected();
    }
    if (!idle_.empty()) {
      const int socket = idle_.back();
      idle_.pop_back();
      return socket;
    }
  }
}

LinkMessage PythonLink::ask(const LinkMessage& request, const Heartbeat& heartbeat) {
  const int socket = take_socket(heartbeat);
  LinkMessage reply;
  try {
    send_message(socket, request);
    reply = receive_message(socket, heartbeat);
  } catch (const SourceFailure&) {
    const std::scoped_lock lock(mutex_);
    is_broken_ = true;
    throw;
  }
  {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(socket);
  }
  freed_.notify_one();
  if (reply.head.contains("error")) {
    throw_reported(reply.head);
  }
  return reply;
}

}  // namespace dlcache
