// bare_stat FOLDER
// Lists the folder and those below it, examines each file, and prints their number.
#include <ftw.h>

#include <cstdint>
#include <iostream>

int main(int argc, char** argv) {
  static std::int64_t files = 0;
  const auto count = [](const char* /*path*/, const struct stat* /*status*/, int kind,
                        FTW* /*at*/) {
    files += kind == FTW_F ? 1 : 0;
    return 0;
  };
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread.
  if (argc != 2 || ::nftw(argv[1], count, 16, FTW_PHYS) != 0) {
    std::cerr << "bare_stat needs a folder that it can list\n";
    return 1;
  }
  std::cout << files << '\n';
}
