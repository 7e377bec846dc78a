#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <iostream>

#include "arguments.hpp"
#include "command.hpp"
#include "compiler/remote_cache.hpp"
#include "progress.hpp"
#include "sources/escape.hpp"

namespace dlcache::cli {
namespace {

constexpr const char* kMainFooter = R"(Examples:
  dlcache build photos photos.dlcache --short-side 256
  dlcache info photos.dlcache
  dlcache verify photos.dlcache

`dlcache yolo ARGUMENTS` runs Ultralytics' yolo command, and trains from a cache.

Exit status: 0 for success, 1 for a problem with the data, 2 for wrong usage.)";

/// Leaves a footer's lines as they are, where CLI11 2.5 and later would wrap and unindent them.
class Help final : public CLI::Formatter {
 public:
  std::string make_footer(const CLI::App* /*app*/) const override { return {}; }

  std::string make_help(const CLI::App* app, std::string name,
                        CLI::AppFormatMode mode) const override {
    return Formatter::make_help(app, std::move(name), mode) + Formatter::make_footer(app);
  }
};

/// In ASCII, so that no name can send a terminal a control character or reverse its text.
std::string printed_json(const Json& value) {
  return value.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

int report_error(std::string_view message, int status, bool json) {
  std::cerr << "dlcache: " << message << '\n';
  if (json) {
    std::cout << printed_json({{"error", message}, {"status", status}});
  }
  return status;
}

/// Otherwise a file of the cache could get a closed stream's number, and its output.
void fill_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) < 0) {
      ::open("/dev/null", O_RDWR);
    }
  }
}

int run(std::span<char*> arguments) {
  CLI::App program("Compiles image datasets into caches that train fast.", "dlcache");
  program.set_version_flag("--version", "dlcache " DLCACHE_VERSION);
  program.footer(kMainFooter);
  program.formatter(std::make_shared<Help>());
  program.get_formatter()->column_width(34);
  const std::array commands = {add_build(program),  add_merge(program),   add_info(program),
                               add_verify(program), add_preview(program), add_bench(program),
                               add_stage(program),  add_list(program),    add_clean(program)};
  for (const Command& command : commands) {
    command.app->add_flag("--json")->description("Print the result, or the error, as JSON");
  }
  program.require_subcommand(0, 1);
  // Looked for by hand, so that it also holds when parsing fails.
  const bool json = std::ranges::count(arguments, std::string_view("--json")) > 0;
  // A message about such an argument would show its password or its token.
  // An integration's name for its dataset is no path, and may hold anything.
  const bool has_url = std::ranges::any_of(arguments.subspan(1),
                                           [](const char* word) { return has_scheme(word); }) &&
                       std::ranges::count(arguments, std::string_view("--automatic")) == 0;
  if (has_url && arguments[1] != std::string_view("stage")) {
    return report_error(
        "only `dlcache stage` takes a URL. Stage a cache to a folder first, or download a dataset",
        kWrongUsage, json);
  }
  try {
    program.parse(static_cast<int>(arguments.size()), arguments.data());
    for (const Command& command : commands) {
      if (command.app->parsed()) {
        const Report report = command.run();
        static_cast<void>(std::signal(SIGPIPE, SIG_DFL));  // `dlcache info | head` ends quietly.
        std::cout << (json ? printed_json(report.json) : report.text) << std::flush;
        return std::cout ? report.status
                         : report_error("cannot write the result", kDataProblem, false);
      }
    }
    std::cerr << program.help();
    return kWrongUsage;
  } catch (const CLI::Success& request) {
    return program.exit(request);
  } catch (const CLI::ExtrasError&) {  // Its own message lists them backwards.
    std::vector<std::string> extras = program.remaining(true);
    std::ranges::replace_if(extras, has_scheme, "URL");
    return report_error("did not expect " + quote_all(extras) + ". See --help", kWrongUsage, json);
  } catch (const CLI::Error& error) {
    return report_error(printable(error.what()) + ". See --help", kWrongUsage, json);
  } catch (const std::invalid_argument& error) {
    return report_error(error.what(), kWrongUsage, json);
  } catch (const Interrupted& interrupted) {
    const int status =
        report_error("interrupted; no cache was changed", 128 + interrupted.signal, json);
    // Dying of the signal tells a calling script to stop too.
    std::cout.flush();
    static_cast<void>(std::signal(interrupted.signal, SIG_DFL));
    static_cast<void>(std::raise(interrupted.signal));
    return status;
  } catch (const std::exception& error) {
    return report_error(error.what(), kDataProblem, json);
  }
}

}  // namespace
}  // namespace dlcache::cli

int main(int argc, char** argv) {
  // A file size limit or a closed pipe then fails a write, and does not kill a build halfway.
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  dlcache::cli::fill_closed_streams();
  try {
    return dlcache::cli::run({argv, static_cast<std::size_t>(argc)});
  } catch (const std::exception& error) {
    std::cerr << "dlcache: " << error.what() << '\n';
    return dlcache::cli::kDataProblem;
  }
}
