// The two liquids, in Lennard-Jones units: σ, ε, the mass and Boltzmann's constant are all 1.
#pragma once

#include <stdexcept>
#include <string>

namespace md {

constexpr double time_step = 0.005;

struct Setting {
    double density, temperature, cutoff, skin;
    double thermostat_time;  // Nosé–Hoover's τ; 0 for constant energy
    int rebuild_steps;       // 0 to rebuild before any atom has moved half the skin
    int timed_steps;         // at a time, so that every sample has its share of rebuilds
    int melting_steps;

    // LAMMPS's values for the lattice: an atom's energy, and the pressure without the motion's
    // part.
    double lattice_energy, lattice_pressure;
    // LAMMPS's values after melting, and how far the liquid of many atoms may be from them.
    double melted_temperature, melted_energy, melted_tolerance;

    double reach() const { return cutoff + skin; }
};

// LAMMPS's bench/in.lj
constexpr Setting lammps_setting{.density = 0.8442,
                                 .temperature = 1.44,
                                 .cutoff = 2.5,
                                 .skin = 0.3,
                                 .thermostat_time = 0,
                                 .rebuild_steps = 20,
                                 .timed_steps = 20,
                                 .melting_steps = 100,
                                 .lattice_energy = -6.7733681,
                                 .lattice_pressure = -6.2353173,
                                 .melted_temperature = 0.7574531,
                                 .melted_energy = -5.7585055,
                                 .melted_tolerance = 0.03};

// HOOMD-blue's classic lj-liquid
constexpr Setting hoomd_setting{.density = 0.382,
                                .temperature = 1.2,
                                .cutoff = 3.0,
                                .skin = 0.6,
                                .thermostat_time = 0.5,
                                .rebuild_steps = 0,
                                .timed_steps = 100,
                                .melting_steps = 500,
                                .lattice_energy = -1.86112968,
                                .lattice_pressure = -1.32326185,
                                .melted_temperature = 1.4023168,
                                .melted_energy = -2.5340798,
                                .melted_tolerance = 0.03};

inline Setting setting_named(const std::string& name) {
    if (name == "lammps") return lammps_setting;
    if (name == "hoomd") return hoomd_setting;
    throw std::runtime_error("the setting must be lammps or hoomd, not '" + name + "'");
}

}  // namespace md
