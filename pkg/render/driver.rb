# Renders ERB for rollwatch: one JSON request on stdin, one JSON response on stdout.
require 'erb'
require 'json'
require 'stringio'
require 'time'
require 'yaml'

# krane has these loaded, so templates use them without a require.
{ Base64: 'base64', CSV: 'csv', Digest: 'digest', SecureRandom: 'securerandom', Set: 'set', URI: 'uri' }.each do |name, library|
  Object.autoload(name, library) unless Object.const_defined?(name)
end

begin
  require 'active_support'
  %w[object/blank hash/deep_merge hash/reverse_merge hash/slice hash/keys array/conversions
     string/inflections string/strip numeric/time].each { |part| require "active_support/core_ext/#{part}" }
rescue LoadError
  class Object
    def blank?
      return match?(/\A[[:space:]]*\z/) if is_a?(String)
      respond_to?(:empty?) ? empty? : !self
    end

    def present?
      !blank?
    end

    def presence
      blank? ? nil : self
    end
  end

  class Hash
    def deep_merge(other, &on_conflict)
      merge(other) do |key, ours, theirs|
        next ours.deep_merge(theirs, &on_conflict) if ours.is_a?(Hash) && theirs.is_a?(Hash)
        on_conflict ? on_conflict.call(key, ours, theirs) : theirs
      end
    end

    def deep_merge!(other, &on_conflict)
      replace(deep_merge(other, &on_conflict))
    end
  end
end

module Rollwatch
  # An error whose message is known to hold no data.
  class SafeError < StandardError; end

  # The self of a template.
  class Scope
    def initialize(template)
      @_template = template
    end

    def partial(name, locals = {})
      @_template.partial(name, locals)
    end

    def empty_binding
      binding
    end
  end

  # One top-level template, with the partials that it includes.
  class Template
    def initialize(request, variables)
      @path, @text = request.values_at('path', 'text')
      @partials_dirs = request.fetch('partials_dirs', [])
      @variables = { 'deployment_id' => request['deployment_id'] }.merge(variables)
      @sources = {}
    end

    def render
      output = evaluate(@path, @text, @variables).dup.force_encoding('UTF-8')
      raise SafeError, 'the result is not UTF-8 text' unless output.valid_encoding?
      output
    end

    def partial(name, locals)
      path = find_partial(name)
      text = File.read(path, mode: 'r:BOM|UTF-8')
      output = evaluate(path, text, @variables.merge(locals).merge(locals: locals))
      documents = YAML.parse_stream(output).children
      # On one line, the result fits at any indentation.
      documents.size == 1 && documents[0].implicit ? JSON.generate(documents[0].to_ruby) : output
    rescue Psych::SyntaxError => e
      raise unless output
      raise SafeError, "line #{e.line} of the result of #{path} is invalid YAML"
    end

    def problem(error)
      places = places_of(error)
      file, line = places.first || [@path, 0]
      callers = places.reject { |path, _| path == file }.uniq(&:first).map { |place| place.join(':') }
      message = describe(error, @sources[file].to_s.scrub.lines[line - 1].to_s)
      message += " (included from #{callers.join(', from ')})" unless callers.empty?
      { file: file, line: line, message: message }
    end

    private

    def evaluate(path, text, variables)
      @sources[path] = text
      scope = Scope.new(self).empty_binding
      variables.each { |name, value| scope.local_variable_set(name, value) }
      erb = ERB.new(text, trim_mode: '-')
      erb.filename = path
      erb.result(scope)
    end

    def find_partial(name)
      candidates = @partials_dirs.product(%w[yaml yml]).map { |dir, type| File.join(dir, "#{name}.#{type}.erb") }
      found = candidates.find { |path| File.file?(path) }
      return found if found
      label = written?(name, @sources.values.join) ? "partial #{name.to_s.inspect}" : 'this partial'
      raise SafeError, "#{label} needs --partials-dir, since the template has no directory" if candidates.empty?
      raise SafeError, "#{label} is not in #{@partials_dirs.join(' or ')}"
    end

    # The template lines that led to the error, innermost first.
    def places_of(error)
      lines = Array(error.backtrace)
      lines = error.message.scrub.lines.first(1) + lines if error.is_a?(SyntaxError)
      place = /\A(#{Regexp.union(@sources.keys)}):(\d+)/
      lines.map { |line| line.match(place) }.compact.map { |match| [match[1], match[2].to_i] }
    end

    # Ruby's messages quote values, so only words that the line of code itself spells out are shown.
    def describe(error, code)
      return error.message if error.is_a?(SafeError)
      return 'Ruby syntax error; check the tags, and that each block has its end' if error.is_a?(SyntaxError)
      return 'partials or methods call each other without end' if error.is_a?(SystemStackError)
      return "undefined #{kind_of_name(error)}" if error.is_a?(NameError) && error.name && code.include?(error.name.to_s)
      return "key #{error.key.inspect} not found" if error.is_a?(KeyError) && written?((error.key rescue nil), code)
      return error.message if code.match?(/\b(raise|fail|abort)\b/) && written?(error.message, code)
      "Ruby raised #{error.class}; its message is withheld, since it may hold a secret"
    end

    def kind_of_name(error)
      return "variable or method #{error.name}" if !error.is_a?(NoMethodError) || error.receiver.is_a?(Scope)
      "method #{error.name} for #{error.receiver.nil? ? 'nil' : error.receiver.class}"
    rescue ArgumentError # an error raised by hand has no receiver
      "method #{error.name}"
    end

    def written?(text, code)
      !text.nil? && ["\"#{text}\"", "'#{text}'"].any? { |literal| code.b.include?(literal.b) }
    end
  end

  def self.read_bindings(layers, problems)
    layers.reduce({}) do |merged, layer|
      merged.deep_merge(layer['yaml'] ? YAML.safe_load(layer['text'], aliases: true) : JSON.parse(layer['text']))
    rescue StandardError => e
      problems << { file: layer['name'], message: "Ruby cannot load these bindings (#{e.class}); quote dates, times and :symbols" }
      merged
    end
  end

  def self.render(template, problems)
    $stdout = printed = StringIO.new
    { output: template.render, printed: printed.size > 0 }
  rescue Exception => e # templates can also call exit or overflow the stack
    problems << template.problem(e)
    {}
  end

  def self.main
    # Nothing that a template or Ruby prints may reach the user: it can hold secrets.
    response = STDOUT.dup
    [STDOUT, STDERR].each { |stream| stream.reopen(File::NULL, 'w') }
    request = JSON.parse(STDIN.read)
    problems = []
    variables = { 'current_sha' => request['current_sha'] }.merge(read_bindings(request.fetch('bindings', []), problems))
    templates = problems.empty? ? request['templates'] : []
    results = templates.map { |template| render(Template.new(template, variables), problems) }
    response.write(JSON.generate(results: results, problems: problems))
    response.close
  end
end

Rollwatch.main
