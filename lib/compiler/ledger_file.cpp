#include "compiler/ledger_file.hpp"

#include <fcntl.h>
#include <lmdb.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "store/cache_transaction.hpp"

namespace dlcache {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kExtension = ".mdb";
constexpr std::size_t kDigits = 12;
constexpr unsigned kFlags = MDB_NOSUBDIR | MDB_NOLOCK;

/// A record is a page's checksum, and then the page.
using Checksum = std::uint64_t;

bool is_sound(std::string_view record) {
  if (record.size() < sizeof(Checksum)) {
    return false;
  }
  Checksum checksum = 0;
  std::memcpy(&checksum, record.data(), sizeof(checksum));
  return checksum == checksum64(bytes_of(record.substr(sizeof(checksum))));
}

/// Writes each sound record's size, and then the record.
void send_records(const Path& file, std::FILE* out) {
  MDB_env* env = nullptr;
  MDB_txn* reading = nullptr;
  MDB_dbi table = 0;
  MDB_cursor* cursor = nullptr;
  if (::mdb_env_create(&env) != 0 || ::mdb_env_set_mapsize(env, 1) != 0 ||
      ::mdb_env_open(env, file.c_str(), kFlags | MDB_RDONLY, 0) != 0 ||
      ::mdb_txn_begin(env, nullptr, MDB_RDONLY, &reading) != 0 ||
      ::mdb_dbi_open(reading, nullptr, 0, &table) != 0 ||
      ::mdb_cursor_open(reading, table, &cursor) != 0) {
    return;
  }
  MDB_val key = {};
  MDB_val record = {};
  std::size_t number = 0;
  while (::mdb_cursor_get(cursor, &key, &record, MDB_NEXT) == 0 && key.mv_size == sizeof(number)) {
    const std::size_t previous = number;
    std::memcpy(&number, key.mv_data, sizeof(number));
    if (number <= previous) {
      return;  // A damaged tree can lead the cursor round for ever.
    }
    if (is_sound({static_cast<const char*>(record.mv_data), record.mv_size}) &&
        (std::fwrite(&record.mv_size, sizeof(record.mv_size), 1, out) != 1 ||
         std::fwrite(record.mv_data, record.mv_size, 1, out) != 1 || std::fflush(out) != 0)) {
      return;
    }
  }
}

/// The child that reads one file, and the pipe from it. One that cannot be started sends nothing.
class PageReader {
 public:
  explicit PageReader(const Path& file) {
    std::array<int, 2> ends = {};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
      return;
    }
    const pid_t parent = ::getpid();
    child_ = ::fork();
    if (child_ == 0) {
      // It shares the cache's lock, which an orphan would keep.
      ::prctl(PR_SET_PDEATHSIG, SIGKILL);
      if (::getppid() != parent) {
        ::_exit(0);
      }
      // A crash leaves neither a core file nor a message.
      ::prctl(PR_SET_DUMPABLE, 0);
      ::close(STDERR_FILENO);
      ::close(ends[0]);
      if (std::FILE* out = ::fdopen(ends[1], "w")) {
        send_records(file, out);
      }
      ::_exit(0);
    }
    ::close(ends[1]);
    pipe_ = ends[0];
  }
  PageReader(const PageReader&) = delete;
  PageReader& operator=(const PageReader&) = delete;

  ~PageReader() {
    ::close(pipe_);  // The child ends at its next write.
    if (child_ > 0) {
      TEMP_FAILURE_RETRY(::waitpid(child_, nullptr, 0));
    }
  }

  /// False if the child ended first.
  [[nodiscard]] bool receive(std::span<std::byte> out) const {
    while (!out.empty()) {
      const auto count = TEMP_FAILURE_RETRY(::read(pipe_, out.data(), out.size()));
      if (count <= 0) {
        return false;
      }
      out = out.subspan(static_cast<std::size_t>(count));
    }
    return true;
  }

 private:
  int pipe_ = -1;
  pid_t child_ = -1;
};

}  // namespace

std::vector<Path> ledger_files(const Path& cache) {
  std::vector<Path> files;
  std::error_code error;
  for (fs::directory_iterator entry(cache / kLedgerFolder, error);
       entry != fs::directory_iterator(); entry.increment(error)) {
    const std::string name = entry->path().filename();
    std::error_code unknown;
    if (name.find_first_not_of("0123456789") == kDigits && name.substr(kDigits) == kExtension &&
        entry->is_regular_file(unknown)) {
      files.push_back(entry->path());
    }
  }
  std::ranges::sort(files, std::greater());
  return files;
}

std::vector<std::string> read_ledger_file(const Path& file, const Heartbeat& heartbeat) {
  std::vector<std::string> pages;
  const PageReader reader(file);
  for (std::size_t size = 0; reader.receive(std::as_writable_bytes(std::span(&size, 1)));) {
    heartbeat();
    std::string record(size, '\0');
    if (reader.receive(std::as_writable_bytes(std::span(record))) && is_sound(record)) {
      pages.push_back(std::move(record.erase(0, sizeof(Checksum))));
    }
  }
  return pages;
}

LedgerFile::LedgerFile(const Path& cache)
    : older_(ledger_files(cache)), env_(nullptr, ::mdb_env_close) {
  const std::uint64_t number = older_.empty() ? 0 : std::stoull(older_[0].stem()) + 1;
  path_ = cache / kLedgerFolder / fmt::format("{:0{}}{}", number, kDigits, kExtension);
  create_folder(path_.parent_path());
  const File made(path_, O_WRONLY | O_CREAT | O_EXCL);
  MDB_env* env = nullptr;
  check(::mdb_env_create(&env));
  env_.reset(env);
  check(::mdb_env_open(env, path_.c_str(), kFlags, 0666));
}

void LedgerFile::check(int code) const {
  if (code != 0) {
    fail("cannot write {}: {}", quote(path_.native()), ::mdb_strerror(code));
  }
}

void LedgerFile::append(std::span<const std::string_view> pages) {
  // Beside a page's own bytes: its rounding up, and the tree's pages that are copied for it.
  const auto overhead = 16 * static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  for (const std::string_view page : pages) {
    room_ += page.size() + overhead;
  }
  check(::mdb_env_set_mapsize(env_.get(), room_));
  MDB_txn* begun = nullptr;
  check(::mdb_txn_begin(env_.get(), nullptr, 0, &begun));
  std::unique_ptr<MDB_txn, void (*)(MDB_txn*)> writing(begun, ::mdb_txn_abort);
  MDB_dbi table = 0;
  check(::mdb_dbi_open(begun, nullptr, MDB_INTEGERKEY, &table));
  for (const std::string_view page : pages) {
    MDB_val key = {sizeof(pages_), &++pages_};
    MDB_val record = {sizeof(Checksum) + page.size(), nullptr};
    check(::mdb_put(begun, table, &key, &record, MDB_APPEND | MDB_RESERVE));
    const Checksum checksum = checksum64(bytes_of(page));
    std::memcpy(record.mv_data, &checksum, sizeof(checksum));
    std::ranges::copy(page, static_cast<char*>(record.mv_data) + sizeof(checksum));
  }
  check(::mdb_txn_commit(writing.release()));
}

void LedgerFile::remove_older_files() const {
  for (const Path& file : older_) {
    std::error_code error;  // One that stays is only read in vain.
    fs::remove(file, error);
  }
}

}  // namespace dlcache
