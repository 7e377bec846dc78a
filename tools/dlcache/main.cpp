#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <iostream>

#include "arguments.hpp"
#include "command.hpp"
#include "compiler/remote_cache.hpp"
#include "help.hpp"
#include "progress.hpp"
#include "sources/escape.hpp"

namespace dlcache::cli {
namespace {

constexpr const char* kMainDescription =
    "dlcache compiles an image dataset into a cache, which is a folder of decoded images and their "
    "labels. A PyTorch training loop then reads the cache through `dlcache.torch.DataLoader`.\n\n"
    "Run `dlcache COMMAND --help` for the options of a command. There is also `dlcache yolo "
    "ARGUMENTS`, which runs the `yolo` command of Ultralytics and makes it train from a cache.\n\n"
    "Results go to standard output, and progress and errors go to standard error. The exit status "
    "is 0 for success, 1 for a problem with the data, and 2 for wrong usage.";

constexpr const char* kMainFooter = R"(Examples:
  dlcache build photos photos.dlcache --short-side 256
  dlcache info photos.dlcache
  dlcache verify photos.dlcache)";

constexpr const char* kHelpHelp = "Print this help and exit.";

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

/// Ends a message about wrong usage with the command that prints the relevant help.
std::string help_advice(const CLI::App& program) {
  const auto parsed = program.get_subcommands();
  return fmt::format(". For help, run: dlcache {}--help",
                     parsed.empty() ? "" : parsed[0]->get_name() + " ");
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
  CLI::App program(kMainDescription, "dlcache");
  program.option_defaults()->group("Options");
  program.set_version_flag("--version", "dlcache " DLCACHE_VERSION, "Print the version and exit.");
  program.set_help_flag("-h,--help", kHelpHelp);
  program.footer(kMainFooter);
  program.formatter(std::make_shared<Help>());
  const std::array commands = {add_build(program),  add_merge(program),   add_info(program),
                               add_verify(program), add_preview(program), add_bench(program),
                               add_stage(program),  add_list(program),    add_clean(program)};
  for (const Command& command : commands) {
    command.app->add_flag("--json")->description(
        "Print the result or the error as JSON, on standard output.");
    command.app->set_help_flag("-h,--help", kHelpHelp);  // Setting it again moves it to the end.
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
        "only `dlcache stage` accepts a URL. Copy a cache to a local folder with `dlcache stage "
        "URL DIR`, or download the dataset first",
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
                         : report_error("cannot write the result to standard output", kDataProblem,
                                        false);
      }
    }
    std::cerr << program.help();
    return kWrongUsage;
  } catch (const CLI::Success& request) {
    return program.exit(request);
  } catch (const CLI::ExtrasError&) {  // Its own message lists them backwards.
    std::vector<std::string> extras = program.remaining(true);
    std::ranges::replace_if(extras, has_scheme, "URL");
    return report_error(plural(extras.size(), "unexpected argument ", "unexpected arguments ") +
                            quote_all(extras) + help_advice(program),
                        kWrongUsage, json);
  } catch (const CLI::Error& error) {
    return report_error(printable(error.what()) + help_advice(program), kWrongUsage, json);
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
