// bare_read direct|mmap THREADS RECORD_BYTES TOTAL_BYTES FILE...
// Reads that much of the files as shuffled records, none twice, and prints bytes/s.
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <filesystem>
#include <iostream>
#include <random>
#include <span>
#include <string>
#include <thread>
#include <vector>

namespace {

struct Record {
  int descriptor;
  const char* mapping;
  std::size_t offset;
};

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv, argv + argc);
  const bool direct = arguments.at(1) == "direct";
  const std::size_t threads = std::stoul(arguments.at(2));
  const std::size_t size = std::stoul(arguments.at(3)) / 4096 * 4096;

  std::vector<Record> records;
  for (const std::string& path : std::span(arguments).subspan(5)) {
    const std::size_t length = std::filesystem::file_size(path);
    const int descriptor = ::open(path.c_str(), O_RDONLY | (direct ? O_DIRECT : 0));
    void* mapping = ::mmap(nullptr, length, PROT_READ, MAP_SHARED, descriptor, 0);
    if (mapping == MAP_FAILED) {
      throw std::system_error(errno, std::generic_category(), path);
    }
    for (std::size_t at = 0; at + size <= length; at += size) {
      records.push_back({descriptor, static_cast<const char*>(mapping), at});
    }
  }
  std::ranges::shuffle(records, std::mt19937_64(std::random_device()()));
  records.resize(std::min(records.size(), std::stoul(arguments.at(4)) / size));
  auto* memory = static_cast<char*>(
      ::mmap(nullptr, threads * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ::madvise(memory, threads * size, MADV_HUGEPAGE);
  std::memset(memory, 1, threads * size);

  std::atomic<std::size_t> next = 0;
  std::atomic<bool> failed = false;
  std::vector<std::jthread> readers;
  readers.reserve(threads);
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t i = 0; i < threads; ++i) {
    readers.emplace_back([&, out = memory + (i * size)] {
      for (std::size_t at = next++; at < records.size(); at = next++) {
        const auto& [descriptor, mapping, offset] = records[at];
        if (!direct) {
          std::memcpy(out, mapping + offset, size);
        } else if (::pread(descriptor, out, size, static_cast<off_t>(offset)) < 0) {
          failed = true;
        }
      }
    });
  }
  readers.clear();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  fmt::print("{}\n", static_cast<double>(records.size() * size) / elapsed.count());
  return failed ? 1 : 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
