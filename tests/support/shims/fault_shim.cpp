// Preloaded into a test's process, it makes one of its calls on files go wrong, and sets its
// clocks.
//
//   FAULT_PATH   Calls that change anything whose path starts with this are counted, from 0.
//   FAULT_READS  If set, so is opening such a file to read it.
//   FAULT_LOOKS  If set, so is reading it, listing it or asking what it is.
//   FAULT_AT     The number of the call at which FAULT happens.
//   FAULT        "kill", "stop" or "interrupt" raise that signal; "fail" fails the call; "full"
//                fails it and all later ones that need room. A write is first half done.
//   FAULT_LOG    A file that gets a line for each counted call, and for each PNG that is decoded.
//   NOW          The time of day, in seconds.
//   FILE_TIMES   The time at which every file was last changed, in seconds.
//   FREE_BYTES   The room that every disk says it has.
//   FLOCK        "noflock" refuses file locks, as Lustre does with that option. "localflock" grants
//                every one, and gives the process a boot id of its own, as on another node.
//   SPEED        Sleeps are this many times shorter.
//
// The system's other headers are left out, since they declare these functions with other
// attributes.
#include <dlfcn.h>
#include <linux/fcntl.h>
#include <linux/stat.h>
#include <sys/statvfs.h>
#include <sys/types.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <string_view>

namespace {

constexpr int kInterrupt = 2;
constexpr int kKill = 9;
constexpr int kStop = 19;

std::atomic<long> calls = 0;

template <typename Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

std::string_view setting(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nobody sets it.
  return value == nullptr ? "" : value;
}

/// -1 if it is unset.
long number(const char* name) {
  long value = -1;
  std::from_chars(setting(name).begin(), setting(name).end(), value);
  return value;
}

void log(std::string_view call, std::string_view path) {
  const char* name = std::getenv("FAULT_LOG");  // NOLINT(concurrency-mt-unsafe): nobody sets it.
  if (name == nullptr) {
    return;
  }
  std::array<char, 8192> line = {};
  std::size_t size = 0;
  for (const std::string_view part : {call, {" "}, path, {"\n"}}) {
    size += part.copy(line.data() + size, line.size() - size);
  }
  const int file =
      real<int(const char*, int, int)>("open")(name, O_WRONLY | O_APPEND | O_CREAT, 0666);
  real<ssize_t(int, const void*, size_t)>("write")(file, line.data(), size);
  real<int(int)>("close")(file);
}

/// Whether the call must fail. `before` runs first if it is the one that goes wrong.
template <typename Before>
bool fails(std::string_view call, std::string_view path, const Before& before) {
  if (setting("FAULT_PATH").empty() || !path.starts_with(setting("FAULT_PATH"))) {
    return false;
  }
  log(call, path);
  const long own = calls++;
  const long chosen = number("FAULT_AT");
  const std::string_view fault = setting("FAULT");
  if (fault == "full" ? own < chosen || call == "remove" : own != chosen) {
    return false;
  }
  if (fault == "stop" || fault == "interrupt") {
    real<int(int)>("raise")(fault == "stop" ? kStop : kInterrupt);
    return false;
  }
  if (own == chosen) {
    before();
  }
  if (fault == "kill") {
    real<int(int)>("raise")(kKill);
  }
  errno = fault == "full" ? ENOSPC : EIO;
  return true;
}

bool fails(std::string_view call, std::string_view path) {
  return fails(call, path, [] {});
}

class PathOf {
 public:
  explicit PathOf(int descriptor) {
    std::array<char, 32> link = {"/proc/self/fd/"};
    std::to_chars(link.data() + std::string_view(link.data()).size(), &link.back(), descriptor);
    real<ssize_t(const char*, char*, size_t)>("readlink")(link.data(), path_.data(),
                                                          path_.size() - 1);
  }

  [[nodiscard]] std::string_view text() const { return path_.data(); }

 private:
  std::array<char, 4096> path_ = {};
};

bool look_fails(std::string_view call, std::string_view path) {
  return !setting("FAULT_LOOKS").empty() && fails(call, path);
}

bool look_fails(std::string_view call, int descriptor) {
  return !setting("FAULT_LOOKS").empty() && fails(call, PathOf(descriptor).text());
}

/// Nothing here loses power, so a sync that succeeds need not wait for the disk.
int sync_file(int descriptor) { return fails("sync", PathOf(descriptor).text()) ? -1 : 0; }

}  // namespace

#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): those names are reserved.
extern "C" {

int open(const char* path, int flags, int mode) {
  if (setting("FLOCK") == "localflock" && std::string_view(path).ends_with("/random/boot_id")) {
    path = "/proc/sys/kernel/random/uuid";
  }
  const bool creates = (flags & O_CREAT) != 0;
  if ((creates || !setting("FAULT_READS").empty()) && fails(creates ? "create" : "open", path)) {
    return -1;
  }
  return real<int(const char*, int, int)>("open")(path, flags, mode);
}

ssize_t pread(int descriptor, void* out, size_t size, off_t offset) {
  auto* call = real<ssize_t(int, void*, size_t, off_t)>("pread");
  return look_fails("read", descriptor) ? -1 : call(descriptor, out, size, offset);
}

int stat(const char* path, void* status) {
  return look_fails("stat", path) ? -1 : real<int(const char*, void*)>("stat")(path, status);
}

int lstat(const char* path, void* status) {
  return look_fails("stat", path) ? -1 : real<int(const char*, void*)>("lstat")(path, status);
}

void* readdir(void* listing) {
  const int descriptor = real<int(void*)>("dirfd")(listing);
  return look_fails("list", descriptor) ? nullptr : real<void*(void*)>("readdir")(listing);
}

ssize_t write(int descriptor, const void* bytes, size_t size) {
  auto* call = real<ssize_t(int, const void*, size_t)>("write");
  const auto half = [&] { call(descriptor, bytes, size / 2); };
  return fails("write", PathOf(descriptor).text(), half) ? -1 : call(descriptor, bytes, size);
}

ssize_t pwrite(int descriptor, const void* bytes, size_t size, off_t offset) {
  auto* call = real<ssize_t(int, const void*, size_t, off_t)>("pwrite");
  const auto half = [&] { call(descriptor, bytes, size / 2, offset); };
  return fails("write", PathOf(descriptor).text(), half) ? -1
                                                         : call(descriptor, bytes, size, offset);
}

ssize_t writev(int descriptor, const void* parts, int count) {
  return fails("write", PathOf(descriptor).text())
             ? -1
             : real<ssize_t(int, const void*, int)>("writev")(descriptor, parts, count);
}

int fsync(int descriptor) { return sync_file(descriptor); }

int fdatasync(int descriptor) { return sync_file(descriptor); }

int rename(const char* from, const char* to) {
  return fails("rename", to) ? -1 : real<int(const char*, const char*)>("rename")(from, to);
}

int mkdir(const char* path, mode_t mode) {
  return fails("mkdir", path) ? -1 : real<int(const char*, mode_t)>("mkdir")(path, mode);
}

int remove(const char* path) {
  return fails("remove", path) ? -1 : real<int(const char*)>("remove")(path);
}

int nanosleep(const timespec* time, timespec* left) {
  constexpr long kSecond = 1'000'000'000;
  const long wanted = ((time->tv_sec * kSecond) + time->tv_nsec) / std::max(number("SPEED"), 1L);
  const timespec shorter = {wanted / kSecond, wanted % kSecond};
  return real<int(const timespec*, timespec*)>("nanosleep")(&shorter, left);
}

int clock_gettime(int clock, timespec* time) noexcept {
  if (clock != 0 || number("NOW") < 0) {
    return real<int(int, timespec*)>("clock_gettime")(clock, time);
  }
  *time = {number("NOW"), 0};
  return 0;
}

#pragma GCC diagnostic ignored "-Wshadow"  // The structure has the function's name.
int statx(int folder, const char* path, int flags, unsigned mask, struct statx* status) {
  const int result = real<int(int, const char*, int, unsigned, struct statx*)>("statx")(
      folder, path, flags, mask, status);
  if (number("FILE_TIMES") >= 0) {
    status->stx_mtime = status->stx_ctime = {number("FILE_TIMES"), 0, 0};
  }
  return result;
}

int flock(int descriptor, int operation) {
  if (setting("FLOCK") == "noflock") {
    errno = ENOSYS;
    return -1;
  }
  return setting("FLOCK") == "localflock" ? 0 : real<int(int, int)>("flock")(descriptor, operation);
}

int statvfs(const char* path, struct statvfs* status) noexcept {
  const int result = real<int(const char*, struct statvfs*)>("statvfs")(path, status);
  if (result == 0 && number("FREE_BYTES") >= 0) {
    status->f_bavail = static_cast<fsblkcnt_t>(number("FREE_BYTES")) / status->f_frsize;
  }
  return result;
}

void png_read_info(void* png, void* info) {
  log("decode", "");
  real<void(void*, void*)>("png_read_info")(png, info);
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility pop
