!!python/object:packuv_ns.trainer.PackUVTrainerConfig
_target: !!python/name:packuv_ns.trainer.PackUVTrainer ''
codec: plain
data: &id001 !!python/object/apply:pathlib.PosixPath
- FOLDER/rig
effort: draft
experiment_name: rig
first_frame_steps: 120
flow: dis
frame_steps: 10
gradient_accumulation_steps: {}
keyframes: true
labels: visibility
load_checkpoint: null
load_config: null
load_dir: null
load_scheduler: false
load_step: null
log_gradients: false
logging: !!python/object:nerfstudio.configs.base_config.LoggingConfig
  local_writer: !!python/object:nerfstudio.configs.base_config.LocalWriterConfig
    _target: !!python/name:nerfstudio.utils.writer.LocalWriter ''
    enable: false
    max_log_size: 10
    stats_to_track: !!python/tuple
    - !!python/object/apply:nerfstudio.utils.writer.EventName
      - Train Iter (time)
    - !!python/object/apply:nerfstudio.utils.writer.EventName
      - Train Rays / Sec
    - !!python/object/apply:nerfstudio.utils.writer.EventName
      - Test PSNR
    - !!python/object/apply:nerfstudio.utils.writer.EventName
      - Vis Rays / Sec
    - !!python/object/apply:nerfstudio.utils.writer.EventName
      - Test Rays / Sec
    - !!python/object/apply:nerfstudio.utils.writer.EventName
      - ETA (time)
  max_buffer_size: 20
  profiler: none
  relative_log_dir: !!python/object/apply:pathlib.PosixPath
  - ./
  steps_per_log: 50
lpo: true
machine: !!python/object:splatcore.ns.sections.SplatMachineConfig
  device_type: cpu
  dist_url: auto
  machine_rank: 0
  num_devices: 1
  num_machines: 1
  seed: 42
max_num_iterations: 1
method_name: packuv
mixed_precision: false
optimizers: {}
output_dir: !!python/object/apply:pathlib.PosixPath
- FOLDER/outputs
pipeline: !!python/object:splatcore.ns.pipeline.SplatPipelineConfig
  _target: !!python/name:splatcore.ns.pipeline.SplatPipeline ''
  datamanager: !!python/object:packuv_ns.config.PackUVDataManagerConfig
    _target: !!python/name:dataparsers.datamanager.CaptureDataManager ''
    cache_images: cpu
    cache_images_type: uint8
    camera_res_scale_factor: 1.0
    data: *id001
    dataparser: !!python/object:dataparsers.packuv_data.PackUVDataParserConfig
      _target: !!python/name:dataparsers.packuv_data.PackUVDataParser ''
      check_pictures: true
      data: null
      downscale_factor: 1
      frames: ':'
      hold_out: auto
      layout: null
    eval_image_indices: null
    eval_num_images_to_sample_from: -1
    eval_num_times_to_repeat_images: -1
    fps_reset_every: 0
    images_on_gpu: false
    masks_on_gpu: false
    max_thread_workers: null
    record_path: !!python/object/apply:pathlib.PosixPath
    - FOLDER/outputs/rig/packuv/packuv-plain-stopped
    - cameras.pt
    train_cameras_sampling_seed: 0
    train_cameras_sampling_strategy: random
  model: !!python/object:packuv_ns.model.PackUVModelConfig
    _target: !!python/name:packuv_ns.model.PackUVModel ''
    collider_params: null
    enable_collider: false
    eval_num_rays_per_chunk: 4096
    loss_coefficients: null
    prompt: null
    rasterizer: auto
    scene_path: !!python/object/apply:pathlib.PosixPath
    - FOLDER/outputs/rig/packuv/packuv-plain-stopped
    - scene.mkv
    sh_degree: 0
project_name: nerfstudio-project
prompt: null
raft_weights: null
relative_model_dir: !!python/object/apply:pathlib.PosixPath
- nerfstudio_models
run_dir: null
save_only_latest_checkpoint: true
start_paused: false
steps_per_eval_all_images: 0
steps_per_eval_batch: 0
steps_per_eval_image: 500
steps_per_save: 0
timestamp: packuv-plain-stopped
use_grad_scaler: false
uv_fitting: true
viewer: !!python/object:splatcore.ns.sections.SplatViewerConfig
  camera_frustum_scale: 0.1
  default_composite_depth: true
  image_format: jpeg
  jpeg_quality: 75
  make_share_url: false
  max_num_display_images: 64
  num_rays_per_chunk: 32768
  quit_on_train_completion: true
  relative_log_filename: viewer_log_filename.txt
  websocket_host: 127.0.0.1
  websocket_port: null
  websocket_port_default: 7007
vis: viewer
