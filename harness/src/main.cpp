// Runs each case on the command line, and prints the lines that docs/extending.md describes.
#include <getopt.h>

#include <algorithm>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "device.hpp"
#include "placement.hpp"
#include "shakedown/case.hpp"
#include "shakedown/world.hpp"

namespace shakedown {
namespace {

using nlohmann::json;

void print_line(const char* kind, const json& content) {
    if (world::rank() != 0) return;
    const std::string text = content.dump(-1, ' ', false, json::error_handler_t::replace);
    std::printf("SHAKEDOWN %s %s\n", kind, text.c_str());
    std::fflush(stdout);
}

std::map<std::string, Value> parse_params(const json& object) {
    std::map<std::string, Value> params;
    for (const auto& [name, value] : object.items()) {
        if (value.is_number_integer()) {
            params[name] = value.get<std::int64_t>();
        } else if (value.is_number()) {
            params[name] = value.get<double>();
        } else {
            params[name] = value.is_string() ? value.get<std::string>() : value.dump();
        }
    }
    return params;
}

json to_json(const Outcome& outcome) {
    json line = {{"metrics", json::object()}, {"checks", json::array()}, {"notes", json::object()}};
    for (const auto& [metric, series] : outcome.metrics) {
        line["metrics"][metric] = {
            {"samples", series.samples}, {"begin", series.region.begin},
            {"end", series.region.end},  {"step_seconds", series.step_seconds},
            {"scale", series.scale},     {"core_wait", series.region.core_wait}};
    }
    for (const PairSeries& pair : outcome.pairs) {
        line["pairs"].push_back({{"src", pair.source},
                                 {"dst", pair.destination},
                                 {"metric", pair.metric},
                                 {"samples", pair.samples},
                                 {"core_wait", pair.core_wait}});
    }
    for (const Check& check : outcome.checks) {
        line["checks"].push_back(
            {{"what", check.what}, {"error", check.error}, {"tolerance", check.tolerance}});
    }
    for (const auto& [name, value] : outcome.notes) {
        std::visit([&line, &name](const auto& held) { line["notes"][name] = held; }, value);
    }
    return line;
}

json run_case(const json& params, std::uint64_t seed, const TimingRules& rules) {
    Case run(parse_params(params), seed, rules);
    json line;
    try {
        device::select();
        benchmark(run);
        line = to_json(run.outcome());
        if (!std::ranges::all_of(run.outcome().checks, &Check::passed)) {
            line.erase("metrics");
            line.erase("pairs");
        }
    } catch (const Unsupported& why) {
        line["unsupported"] = why.what();
    } catch (const std::exception& error) {
        if (world::size() > 1) throw;
        line["error"] = error.what();
    }
    line["params"] = params;
    return line;
}

json describe_rank() {
    const Placement placement = observed_placement();
    return {{"rank", world::rank()},           {"ranks", world::size()},
            {"host", placement.host},          {"cpus", placement.cpus},
            {"threads", placement.threads},    {"numa", placement.numa},
            {"gpus", device::gpu_uuids()},     {"communication", world::communication()},
            {"libraries", placement.libraries}};
}

void print_ranks() {
    json previous_libraries;
    for (const std::string& text : world::gather(describe_rank().dump())) {
        json rank = json::parse(text);
        // Thousands of ranks load the same libraries, so only a list that differs is printed.
        if (rank["libraries"] == previous_libraries) {
            rank.erase("libraries");
        } else {
            previous_libraries = rank["libraries"];
        }
        print_line("rank", rank);
    }
}

struct Arguments {
    std::uint64_t seed = 1;
    TimingRules rules;
    int ranks = 0;  // that the launch should have; 0 if any number will do
    std::vector<json> cases;
};

Arguments parse_arguments(int argc, char** argv) {
    const option options[] = {{"seed", required_argument, nullptr, 'r'},
                              {"seconds", required_argument, nullptr, 's'},
                              {"min-samples", required_argument, nullptr, 'm'},
                              {"ranks", required_argument, nullptr, 'n'},
                              {}};
    Arguments arguments;
    for (int found; (found = getopt_long(argc, argv, "", options, nullptr)) != -1;) {
        if (found == 'r') arguments.seed = std::stoull(optarg);
        if (found == 's') arguments.rules.seconds = std::stod(optarg);
        if (found == 'm') arguments.rules.min_samples = std::stoi(optarg);
        if (found == 'n') arguments.ranks = std::stoi(optarg);
        if (found == '?') {
            throw std::runtime_error(
                "usage: [--seed N] [--seconds S] [--min-samples N] [--ranks N] "
                "['{\"name\": value, ...}']...");
        }
    }
    for (int i = optind; i < argc; ++i) arguments.cases.push_back(json::parse(argv[i]));
    return arguments;
}

// With no case, it only starts, connects and says where it ran: a preflight.
int run_launch(int argc, char** argv) {
    const Arguments arguments = parse_arguments(argc, argv);
    world::start(argc, argv);
    if (world::size() > 1) print_line("started", json::object());
    pin_threads();
    if (arguments.ranks && arguments.ranks != world::size()) {
        // Every process thinks that it is rank 0, and only short lines come through unmixed.
        json rank = describe_rank();
        rank.erase("libraries");
        print_line("rank", rank);
    } else {
        for (const json& params : arguments.cases) {
            print_line("case", run_case(params, arguments.seed, arguments.rules));
        }
        print_ranks();
    }
    world::finish();
    return EXIT_SUCCESS;
}

}  // namespace
}  // namespace shakedown

int main(int argc, char** argv) {
    try {
        return shakedown::run_launch(argc, argv);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "error: %s\n", error.what());
        shakedown::world::abort();
    }
}
