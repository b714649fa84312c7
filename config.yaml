# The defaults. A config.yaml in the working folder, --configfile and --config each override them.
# docs/config.md describes every key.
format: 1
corpus: builtin  # or sisec, the real recordings
data_root: data/sisec
seeds: 10
experiments: [table2, sparse_iva]  # also: wide, tuning, sweep, leaderboard, and more below
timeout: 600  # seconds for one run
job_seconds: 20  # runs are batched into jobs of about this length

regression:
  experiment: regression
  baselines: data/baselines/{corpus}.json
  tolerance: 0.1  # dB

define:
  methods:
    # The best points of the experiment `tuning` on the real recordings.
    ilrma_l1:
      by_group: {speech: {weight: 0.3}, music: {weight: 0.001}}
    ilrma_alt:
      by_group: {speech: {xi_min: 0.000001}, music: {xi_min: 0.000001}}
    ilrma_sim:
      by_group: {speech: {weight: 0.001}, music: {weight: 0.0003}}
    ilrma_alt_sim:
      by_group: {speech: {weight: 0.0003}, music: {weight: 0.0001}}

    mira_no_merge: {use: mira, title: MIRA without merging, settings: {merge: false}}
    mira_no_match: {use: mira, title: MIRA without matches, settings: {match: false}}
    mira_one_window: {use: mira, title: MIRA with one window, settings: {long_window: false}}
    mira_no_wpe: {use: mira, title: MIRA without dereverberation, settings: {dereverberate: false}}
    mira_no_beam: {use: mira, title: MIRA without the beamformer, settings: {beamform: false}}
    mira_no_filter: {use: mira, title: MIRA without the Wiener filter, settings: {leakage: 0}}
    cacgmm_short: {use: cacgmm, title: cACGMM (128 ms), settings: {n_fft: 2048}}
    iva_gauss: {use: iva, title: "IVA (Gauss, IP2)", settings: {model: gauss, update: ip2}}
    pra_auxiva: {use: "workflow/examples/pyroomacoustics_adapter.py:auxiva"}
    pra_ilrma: {use: "workflow/examples/pyroomacoustics_adapter.py:ilrma"}
    pra_fastmnmf2: {use: "workflow/examples/pyroomacoustics_adapter.py:fastmnmf2"}
    pra_overiva: {use: "workflow/examples/pyroomacoustics_adapter.py:overiva"}
    ssspy_cacgmm: {use: "workflow/examples/ssspy_adapter.py:cacgmm"}
    wpe_iva: {use: "workflow/examples/wpe_front_end.py:wpe_iva"}
    ssspy_hva: {use: "workflow/examples/ssspy_adapter.py:hva"}

  # With corpus: sisec, the measured rooms take the place of e2a, live, jr2 and e2b.
  rooms:
    # The curves of these two are fitted to the measurements: see docs/corpus.md.
    e2a:
      size: [6.3, 4.7, 2.8]
      rt60: 0.3
      spacing: 0.05  # what the measured delays show; the nominal spacing is 5.66 cm
      distance: 2.0
      directivity: {125: 8, 250: -4, 500: 3, 1000: 7.5, 2000: 8.5, 4000: 9, 8000: 5.5}
      decay: {125: 1.36, 250: 0.75, 500: 0.3, 1000: 0.44, 2000: 0.25, 4000: 0.26, 8000: 0.26}
      gain: {31: -23.5, 50: -16.5, 70: -27, 100: -7, 160: 1, 205: -6.5, 255: -2.5, 330: -8.5, 430: -0.5, 520: -5.5,
             700: -1.5, 900: 1.5, 1100: -8.5, 1300: 1, 2000: -3.5, 3200: 5.5, 5000: -5.5, 7000: -10, 8000: -19}
      ripple: {1000: -35, 2000: -22, 4000: -12, 6000: -5}
      floor: {31: 0, 70: -2, 125: -27, 250: -28, 500: -40, 1000: -47.5, 2000: -50.5, 3200: -57.5,
              5000: -52, 7000: -46.5}
    live:
      size: [4.45, 3.55, 2.5]
      rt60: 0.13
      spacing: 0.05
      distance: 1.0
      directivity: {125: -6, 250: -2, 500: 8, 1000: 3, 2000: 5.5, 4000: 10, 8000: 15.5}
      decay: {125: 1.6, 250: 0.95, 500: 1.08, 1000: 0.42, 2000: 0.52, 4000: 0.58, 8000: 0.6}
      gain: {30: -28.5, 63: -17.5, 125: -9, 250: -1, 330: -2, 360: -8, 480: -1.5, 630: -4, 1000: 1, 1350: 0,
             1450: -7, 1550: 1.5, 2100: -6, 2700: -0.5, 3300: -4, 4000: -2.5, 6000: 4}
      ripple: {500: -32, 2000: -26, 4000: -22}
      background: {16: -22, 31: -22, 63: -25, 125: -36, 250: -46, 500: -52}
    # Stand-ins for RWCP's other rooms, which match only their RT60.
    jr2: {size: [6.6, 5.2, 2.6], rt60: 0.47, spacing: 0.0566, distance: 2.0, directivity: 5}
    e2b: {size: [9.0, 7.0, 4.0], rt60: 1.3, spacing: 0.0566, distance: 2.0, directivity: 5}
    office: {size: [5.2, 4.4, 2.7], distance: 1.2}
    lab: {size: [7.4, 5.6, 2.9], distance: 1.8}
    meeting: {size: [6.6, 4.1, 2.6], distance: 1.5}
    studio: {size: [5.5, 5.1, 3.3], distance: 1.0}

  scenes:
    table2:
      - &table2
        sources: [female1, female2]
        group: speech
        room: e2a
        angles: [[50, 70], [50, 130], [70, 110]]
        tail: true  # with bits, the reading that mitsui_protocol finds closest to the paper
        bits: 16
      - &song1 {<<: *table2, sources: [song1_guitar, song1_vocals], group: music}
      - &song2 {<<: *table2, sources: [song2_guitar, song2_synth], group: music}

    table2_unrounded:  # with mixed_voices, the twelve yardstick scenes
      - {<<: *table2, bits: null}
      - {<<: *song1, bits: null}
      - {<<: *song2, bits: null}

    mixed_voices:
      - {<<: *table2, sources: [male1, female4], bits: null}

    mitsui_protocol:  # Table 2's scenes, with each way of ending them
      - {<<: *table2, grid: &cut {tail: [false], bits: [null]}}
      - {<<: *table2, grid: &kept {tail: [true], bits: [null, 16]}}
      - {<<: *song1, grid: *cut}
      - {<<: *song1, grid: *kept}
      - {<<: *song2, grid: *cut}
      - {<<: *song2, grid: *kept}

    mitsui_readings:  # likewise, with other sources that the paper may have used
      - <<: *table2
        grid: {<<: *cut, sources: &talkers [[female1, female2], [male1, female4], [male1, male2]]}
      - {<<: *table2, grid: {<<: *kept, sources: *talkers}}
      - <<: *song1
        grid:
          <<: *cut
          sources: &stems
            - [song1_guitar, song1_vocals]
            - [song2_guitar, song2_synth]
            - [song2_guitar, song2_vocals]
      - {<<: *song1, grid: {<<: *kept, sources: *stems}}

    poster:
      - {name: mixture_a, group: mixture_a, sources: [female1, female4], room: live, angles: [136, 52]}
      - {name: mixture_b, group: mixture_b, sources: [female2, female3], room: live, angles: [100, 76]}

    tuning:  # shares no clip with table2
      - &tuning_speech
        draw: 8
        clips: [female3, male2, male3, male4]
        angles: &nine [10, 30, 50, 70, 90, 110, 130, 150, 170]
        each: &as_table2 {group: speech, room: e2a, tail: true, bits: 16}
      - <<: *tuning_speech
        clips: [song1_piano, song1_bass, song2_vocals, song2_drums]
        each: {<<: *as_table2, group: music}
        seed: 1

    wide:
      - &wide_speech
        draw: 56
        clips: &voices [female1, female2, female3, female4, male1, male2, male3, male4]
        angles: *nine
        each: {<<: *as_table2, only: sisec}
        seed: 2
      - &wide_music
        <<: *wide_speech
        clips: [song1_guitar, song1_vocals, song1_piano, song1_bass,
                song2_guitar, song2_synth, song2_vocals, song2_drums]
        each: {<<: *as_table2, group: music, only: sisec, seconds: 10}
        seed: 3
      - <<: *wide_speech
        each: {<<: *as_table2, only: builtin}
        vary: {rt60: [0.2, 0.3, 0.45]}
      - <<: *wide_music
        each: {<<: *as_table2, group: music, only: builtin, seconds: 10}
        vary: {rt60: [0.2, 0.3, 0.45]}

    development:  # for the default method's ILRMA and alignment; it shares no clip with the yardstick
      - &development
        draw: 20
        clips: [female3, male2, male3, male4, song1_piano, song1_bass, song2_vocals, song2_drums]
        angles: *nine
        each: {group: E2A, room: e2a, seconds: 10}
        seed: 4
      - <<: *development
        draw: 28
        each: {group: other rooms, seconds: 10}
        vary: &rooms
          room: [office, lab]
          spacing: [0.02, 0.04, 0.08, 0.2, 0.5, 1.0]
          rt60: [0.13, 0.2, 0.3, 0.45, 0.6]
          levels: [[0, 0], [0, -5], [-10, 0]]
          snr: [null, 40, 25]
        seed: 5
      - {<<: *development, draw: 10, each: {group: 3 s, room: e2a, seconds: 3}, seed: 6}
      - {<<: *development, draw: 6, n_sources: 3, each: {group: 3 sources, room: e2a, seconds: 10}, seed: 7}
      - {<<: *development, draw: 4, n_sources: 4, each: {group: 4 sources, room: e2a, seconds: 10}, seed: 8}

    many_sources:
      - &many
        draw: 3
        clips: [female1, female2, female4, male1, song1_guitar, song1_vocals, song2_guitar, song2_synth]
        n_sources: 3
        angles: *nine
        each: {group: 3 sources, room: e2a, seconds: 10, tail: true}
        seed: 9
      - {<<: *many, n_sources: 4, each: {group: 4 sources, room: e2a, seconds: 10, tail: true}, seed: 10}

    unseen:  # other clips, rooms and seeds than the development set
      - <<: *many
        draw: 30
        n_sources: 2
        each: {group: other rooms, seconds: 10, tail: true}
        vary: {<<: *rooms, room: [meeting, studio]}
        seed: 11
      - {<<: *many, draw: 10, n_sources: 2, each: {group: 3 s, room: e2a, seconds: 3, tail: true}, seed: 12}

    # The default method's filters were developed on these three sets. The leaderboard's tracks, which
    # follow them, have other clips and angles, and the room e2b.
    development_stereo:
      - &dev_speech
        draw: 8
        clips: [female3, male2, male3, male4]
        angles: [10, 30, 90, 150, 170]
        each: &e2a {group: stereo, room: e2a, seconds: 10, tail: true}
        seed: 21
      - &dev_music {<<: *dev_speech, clips: [song1_piano, song1_bass, song2_vocals, song2_drums], seed: 22}
      - {<<: *dev_speech, draw: 4, angles: &dev_jr2 [60, 80, 100, 120], each: &jr2 {<<: *e2a, room: jr2}, seed: 41}
      - {<<: *dev_music, draw: 3, angles: *dev_jr2, each: *jr2, seed: 41}

    development_arrays:
      - &dev_array
        <<: *dev_speech
        draw: 4
        each: &array {<<: *e2a, group: arrays, n_microphones: 4}
        vary: {array: [line, ring], noise: [white, diffuse], snr: [10, 20, 30]}
        seed: 23
      - {<<: *dev_array, draw: 3, n_sources: 3, seed: 24}
      - {<<: *dev_array, draw: 3, angles: *dev_jr2, each: {<<: *array, room: jr2}, seed: 25}

    development_three:
      - &dev_three
        <<: *dev_speech
        draw: 4
        n_sources: 3
        angles: [30, 90, 170]
        each: &three {<<: *e2a, group: three in stereo, n_microphones: 2}
        seed: 29
      - {<<: *dev_three, angles: [60, 100, 120], each: {<<: *three, room: jr2}, seed: 30}

    reverberant:
      - &reverberant
        draw: 5
        clips: [female1, female2, female4, male1]
        angles: [70, 90, 110]
        each: {<<: *jr2, group: JR2}
        seed: 13
      - &hall
        <<: *reverberant
        angles: [30, 70, 110, 150]
        each: {<<: *e2a, group: E2B, room: e2b}
        seed: 14
      - {<<: *reverberant, draw: 2, clips: &held_out [song1_guitar, song1_vocals, song2_guitar, song2_synth], seed: 15}
      - {<<: *hall, draw: 2, clips: *held_out, seed: 16}

    arrays:
      - &four
        <<: *dev_array
        clips: [female1, female2, female4, male1]
        angles: [50, 70, 110, 130]
        each: &four_each {<<: *array, group: 4 microphones}
        seed: 17
      - {<<: *four, draw: 2, n_sources: 3, angles: [30, 70, 110, 150], each: {<<: *four_each, room: e2b}, seed: 18}
      - &eight  # the line and the ring together
        <<: *four
        draw: 3
        each: &eight_each {<<: *e2a, group: 8 microphones, only: sisec, channels: [17, 19, 21, 23, 1, 5, 9, 13]}
        vary: {noise: [white, diffuse], snr: [10, 20, 30]}
        seed: 19
      - {<<: *eight, draw: 1, n_sources: 3, angles: [70, 90, 110], each: {<<: *eight_each, room: jr2}, seed: 20}

    three_in_stereo:
      - &three_held_out
        <<: *dev_three
        clips: [female1, female2, female4, male1]
        angles: [50, 70, 110, 130]
        each: {<<: *three, group: E2A}
        seed: 31
      - {<<: *three_held_out, angles: [30, 70, 110, 150], each: {<<: *three, group: E2B, room: e2b}, seed: 32}
      - {sources: [female1, female2, female4], group: live, room: live, angles: [136, 100, 52], n_microphones: 2}

    regression:
      - {sources: [female3, male2], group: speech, room: e2a, angles: [50, 110], seconds: 6}
      - {sources: [song2_vocals, song2_drums], group: music, room: e2a, angles: [70, 130], seconds: 6}
      - {name: mixture_a, group: speech, sources: [female1, female4], room: live, angles: [40, 135]}

  experiments:
    table2:
      title: Mitsui et al., Table 2
      paper: mitsui
      scenes: table2
      methods: &seven [iva, ozerov_mnmf, ilrma, ilrma_l1, ilrma_alt, ilrma_sim, ilrma_alt_sim]
      baseline: ilrma
      start: &start random_whitened  # the paper's starts are random
      curve_points: 10
      detail_scene: female1+female2_50_130

    sparse_iva:
      title: Yatabe and Kitamura, Sparse IVA
      paper: yatabe
      scenes: poster
      methods: [pds_iva, sparse_iva]
      curve_points: 50

    wide:
      title: Table 2's methods on many scenes
      paper: mitsui
      scenes: wide
      methods: *seven
      baseline: ilrma
      start: *start
      seeds: 1
      curve_points: 2

    mitsui_protocol:
      title: Table 2's conventional methods, under each reading that the paper allows
      scenes: mitsui_protocol
      methods: [iva, ozerov_mnmf, ilrma]
      baseline: ilrma
      seeds: 3
      curve_points: 1
      grids:
        iva: &random_starts {start: [random, random_whitened]}
        ozerov_mnmf: *random_starts
        ilrma: *random_starts

    mitsui_readings:
      title: The sparse ILRMAs under each reading of Mitsui et al.
      paper: mitsui_readings
      scenes: mitsui_readings
      methods: &five [ilrma, ilrma_l1, ilrma_alt, ilrma_sim, ilrma_alt_sim]
      seeds: 1
      curve_points: 1
      grids:
        ilrma: &starts {start: [random, random_whitened, symmetric]}
        ilrma_l1: {<<: *starts, weight: &lambdas [0.003, 0.1]}
        ilrma_alt: {<<: *starts, exponent: &exponents [0.5, 2.0]}
        ilrma_sim: &readings {<<: *starts, exponent: *exponents, weight: *lambdas}
        ilrma_alt_sim: *readings

    tuning:
      title: Tuning, on clips that Table 2 does not use
      scenes: tuning
      methods: *five
      start: *start
      seeds: 2
      curve_points: 1
      grids:
        ilrma_l1: {weight: [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0]}
        ilrma_alt: {xi_min: [1.0e-6, 0.0001, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3]}
        ilrma_sim: &sim_grid {weight: [0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3]}
        ilrma_alt_sim: *sim_grid

    sweep:
      title: Sweep of the weight on Table 2's own scenes
      note: These are the reported scenes, so the best point is not a fair result.
      scenes: table2
      methods: [ilrma, ilrma_l1, ilrma_sim, ilrma_alt_sim]
      start: *start
      seeds: 3
      curve_points: 1
      grids:
        ilrma_l1: &weights {weight: [0.003, 0.01, 0.03, 0.1, 0.3, 1.0]}
        ilrma_sim: *weights
        ilrma_alt_sim: *weights

    leaderboard:  # the ssspy row needs the extra `peers`
      title: Leaderboard
      scenes: [table2_unrounded, mixed_voices, many_sources]
      methods: [mira, iva, iva_gauss, ozerov_mnmf, ilrma, ilrma_l1, ilrma_alt, ilrma_sim, ilrma_alt_sim,
                pds_fdica, pds_iva, sparse_iva, fdica, t_ilrma, consistent_ilrma, fastmnmf, hva,
                ss_ilrma, overiva, ilrma_t, cacgmm,
                pra_auxiva, pra_ilrma, pra_fastmnmf2, ssspy_hva,
                unprocessed, oracle_variance, oracle_least_squares, oracle_wiener]
      baseline: pra_auxiva
      ranked: true
      seeds: 1
      curve_points: 5

    leaderboard_rooms:
      title: Leaderboard for reverberant rooms
      scenes: reverberant
      methods: [mira, ilrma, ss_ilrma, ilrma_t, fdica, fastmnmf, hva, cacgmm, pra_auxiva, pra_ilrma, ssspy_hva,
                oracle_wiener]
      baseline: ssspy_hva
      <<: &track {ranked: true, seeds: 1, curve_points: 1}

    leaderboard_arrays:
      title: Leaderboard for arrays in noise
      scenes: arrays
      methods: [mira, ilrma, ss_ilrma, ilrma_t, fdica, overiva, cacgmm, pra_overiva, pra_ilrma, ssspy_hva,
                oracle_wiener]
      baseline: ssspy_hva
      <<: *track

    leaderboard_three:
      title: Leaderboard for three talkers in stereo
      scenes: three_in_stereo
      methods: [mira, cacgmm, cacgmm_short, fastmnmf, ozerov_mnmf, pra_fastmnmf2, ssspy_cacgmm, oracle_wiener]
      baseline: ssspy_cacgmm
      <<: *track

    rivals_stereo:  # the rivals' defaults are the best points of this and the next
      title: Tuning of SS-ILRMA and ILRMA-T, on the default method's development scenes
      scenes: development_stereo
      methods: [ss_ilrma, ilrma_t]
      <<: &one_look {seeds: 1, curve_points: 1}
      grids:
        ss_ilrma: {splits: [2, 4], n_bases: [2, 10], downward: [true, false]}
        ilrma_t: {n_fft: [2048, 4096], n_bases: [2, 10], n_taps: [1, 4]}

    rivals_arrays:
      title: Tuning of OverIVA and cACGMM, on the default method's development scenes
      scenes: development_arrays
      methods: [overiva, cacgmm]
      <<: *one_look
      grids:
        overiva: {n_fft: [2048, 4096], model: [laplace, gauss], start: [identity, pca]}
        cacgmm: {n_fft: [1024, 2048, 4096, 8192], n_iter: [10, 50]}

    yardstick:
      title: The default method on the twelve yardstick scenes
      scenes: [table2_unrounded, mixed_voices]
      methods: [pra_auxiva, mira]
      curve_points: 1

    unseen:
      title: The default method on scenes that it was not developed on
      scenes: [unseen, many_sources]
      methods: [pra_auxiva, mira]
      seeds: 2
      curve_points: 1

    ablation:
      title: Ablation of the default method, on its development set
      scenes: [development_stereo, development_arrays, development_three]
      methods: [mira, mira_no_wpe, mira_no_merge, mira_no_match, mira_one_window, mira_no_beam, mira_no_filter]
      seeds: 1
      curve_points: 1

    regression:
      title: Quality regression
      scenes: regression
      methods: [mira, iva, iva_gauss, ozerov_mnmf, ilrma, ilrma_l1, ilrma_alt, ilrma_sim, ilrma_alt_sim,
                pds_fdica, pds_iva, sparse_iva, fdica, t_ilrma, consistent_ilrma, fastmnmf, hva,
                ss_ilrma, overiva, ilrma_t, cacgmm,
                unprocessed, oracle_variance, oracle_least_squares, oracle_wiener]
      settings: {n_iter: 60}
      seeds: 1
      curve_points: 1
